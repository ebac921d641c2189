package fieldset_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kcp-syncer/syncer/internal/kube/fieldset"
)

type capture struct {
	Desired json.RawMessage
	Cases   []struct {
		Name, Missing string
		Fields, Live  json.RawMessage
	}
}

func readCapture(t testing.TB, kind string) capture {
	t.Helper()
	data, err := os.ReadFile("testdata/" + kind + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	var c capture
	if err := yaml.Unmarshal(data, &c); err != nil || len(c.Cases) == 0 {
		t.Fatalf("%d cases, error %v", len(c.Cases), err)
	}
	return c
}

func decode[T ~string | ~[]byte](t testing.TB, text T) map[string]any {
	t.Helper()
	var obj map[string]any
	if err := yaml.Unmarshal([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func parse[T ~string | ~[]byte](t testing.TB, fieldsV1 T) fieldset.Set {
	t.Helper()
	set, err := fieldset.Parse([]byte(fieldsV1))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestMissingOnCaptures(t *testing.T) {
	for _, kind := range []string{"deployment", "pod", "secret", "widget"} {
		capture := readCapture(t, kind)
		for _, c := range capture.Cases {
			t.Run(kind+"/"+c.Name, func(t *testing.T) {
				desired := decode(t, capture.Desired)
				if got := parse(t, c.Fields).Missing(desired, decode(t, c.Live)); got != c.Missing {
					t.Errorf("got %q, want %q", got, c.Missing)
				}
				if diff := cmp.Diff(decode(t, capture.Desired), desired); diff != "" {
					t.Errorf("desired changed:\n%s", diff)
				}
			})
		}
	}
}

func TestMissing(t *testing.T) {
	const leaf = `{"f:spec":{"f:a":{}}}`
	tests := map[string]struct{ fields, desired, live, want string }{
		"webhook changed a value":         {leaf, `spec: {a: 1}`, `spec: {a: 2}`, ""},
		"webhook removed a map":           {leaf, `spec: {a: {b: 1}}`, `spec: {}`, ""},
		"webhook changed an atomic list":  {leaf, `spec: {a: [b]}`, `spec: {a: [c]}`, ""},
		"webhook changed part of a map":   {leaf, `spec: {a: {b: 1, c: 1}}`, `spec: {a: {b: 1, c: 2}}`, ""},
		"default deep in an atomic map":   {leaf, `spec: {a: {b: {c: 1}}}`, `spec: {a: {b: {c: 1, d: 2}}}`, ""},
		"webhook replaced a built-in map": {leaf, `{apiVersion: v1, spec: {a: {b: 1}}}`, `spec: {a: {c: 2}}`, ""},
		"nothing to own":                  {`{}`, `{metadata: {name: a, uid: b}, spec: {a: [], b: null}}`, `{}`, ""},
		"least of several paths":          {leaf, `spec: {a: 1, e: 1, d: 1, b: 1, c: 1}`, `{}`, "spec.b"},
		"desired has a new shape":         {`{"f:a":{"f:b":{}}}`, `a: 1`, `a: {b: 1}`, "a"},
		"only child lost inside an item": {
			`{"f:a":{"k:{\"id\":1}":{".":{},"f:id":{},"f:b":{}}}}`,
			`a: [{id: 1, b: {c: 1}}]`, `a: [{id: 1, b: {}}, {id: 2, b: {c: 1}}]`, "a[0].b.c",
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			if got := parse(t, tt.fields).Missing(decode(t, tt.desired), decode(t, tt.live)); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestZeroSetOwnsNothing(t *testing.T) {
	var set fieldset.Set
	obj := decode(t, `spec: {a: 1}`)
	if missing, owned := set.Missing(obj, obj), set.Extract(obj); missing != "spec.a" || len(owned) != 0 {
		t.Errorf("missing %q, owned %v", missing, owned)
	}
}

func TestExtract(t *testing.T) {
	set := parse(t, `{"f:args":{},"f:gone":{},"f:labels":{"f:ours":{}},"f:tags":{"v:\"a\"":{},"v:2":{}},"f:ports":{
		"k:{\"port\":53,\"protocol\":\"TCP\"}":{".":{},"f:port":{}},
		"k:{\"port\":80,\"protocol\":\"UDP\"}":{".":{},"f:port":{},"f:protocol":{}}}}`)
	live := decode(t, `{args: [{a: 1}], theirs: 1, labels: {ours: a, theirs: b}, tags: [2, "2", z, a],
		ports: [{port: 80, protocol: UDP, name: theirs}, {port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}`)
	want := decode(t, `{args: [{a: 1}], labels: {ours: a}, tags: [2, a], ports: [{port: 80, protocol: UDP}, {port: 53}]}`)
	before := runtime.DeepCopyJSON(live)

	got := set.Extract(live)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	clear(got["args"].([]any)[0].(map[string]any))
	if diff := cmp.Diff(before, live); diff != "" {
		t.Errorf("the result shares memory with live:\n%s", diff)
	}
}

func TestParseRefusesMalformedSets(t *testing.T) {
	for _, fields := range []string{``, `[]`, `{"f:a":1}`, `{"f:a":{"k:{":{}}}`, `{"k:1":{}}`, `{"v:":{}}`} {
		if _, err := fieldset.Parse([]byte(fields)); err == nil {
			t.Errorf("%q was accepted", fields)
		}
	}
}

func BenchmarkParseAndMissing(b *testing.B) {
	capture := readCapture(b, "deployment")
	desired, live := decode(b, capture.Desired), decode(b, capture.Cases[0].Live)
	for b.Loop() {
		parse(b, capture.Cases[0].Fields).Missing(desired, live)
	}
}
