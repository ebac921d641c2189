package podspec_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kcp-syncer/syncer/pkg/podspec"
)

func decode(t testing.TB, text string) map[string]any {
	t.Helper()
	var obj map[string]any
	if err := yaml.Unmarshal([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func find(obj map[string]any, texts string) ([]podspec.Match, error) {
	paths := []podspec.Path{{}}
	for text := range strings.FieldsSeq(texts) {
		paths = append(paths, podspec.MustParsePath(text))
	}
	return podspec.Find(obj, paths)
}

func TestFind(t *testing.T) {
	obj := decode(t, `
list: [{spec: {containers: []}}, {}, null, {spec: {containers: null}}]
map: {b: {spec: {containers: []}}, a-1: {spec: {containers: []}}, c: 1}
blank: {absent: null, empty: {}}`)
	for paths, want := range map[string][]string{
		"list[*].spec":                        {"list[0].spec", "list[3].spec"},
		"map.*.spec":                          {"map.b.spec", "map['a-1'].spec"},
		"map.b.spec list[3].spec list.*.spec": {"list[0].spec", "list[3].spec", "map.b.spec"},
		"blank.* list[4].spec list.spec x.y":  nil,
	} {
		matches, err := find(obj, paths)
		var got []string
		for _, m := range matches {
			got = append(got, m.Location)
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", paths, err, diff)
		}
	}
}

func TestMatchesAliasTheObject(t *testing.T) {
	obj := decode(t, `{metadata: {}, spec: {containers: []}, template: {metadata: {}, spec: {containers: []}}}`)
	matches, err := find(obj, "spec template.spec")
	if err != nil {
		t.Fatal(err)
	}
	if matches[0].Metadata != nil {
		t.Error("a bare Pod's metadata was taken for a template's")
	}
	matches[1].Spec["a"], matches[1].Metadata["b"] = true, true
	want := decode(t, `{metadata: {b: true}, spec: {a: true, containers: []}}`)
	if diff := cmp.Diff(want, obj["template"]); diff != "" {
		t.Error(diff)
	}
}

func TestFindRefusesOtherThings(t *testing.T) {
	for text, want := range map[string]string{
		`a: [text]`:                     "a[0] is not a PodSpec: it is a string",
		`a: [[]]`:                       "a[0] is not a PodSpec: it is a list",
		`a: {b: {nodeSelector: {}}}`:    "a.b is not a PodSpec: it has no containers",
		`a: [{containers: {}}]`:         "its containers are an object",
		`a: [{spec: {containers: []}}]`: "add .spec to the path",
		`a: {e: 1, d: 1, b: 1, c: 1}`:   "a.b is not",
	} {
		_, err := find(decode(t, text), "a[*]")
		wantError(t, err, want)
	}
}
