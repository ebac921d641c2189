package guard

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// jsonOf sorts the keys, so that its results can be compared.
func jsonOf(t *testing.T, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return data
}

func TestMergePatch(t *testing.T) {
	const (
		pod = `{apiVersion: v1, kind: Pod, metadata: {name: web, resourceVersion: "7", labels: {a: a, b: b}, finalizers: [a, b]},
  spec: {future: kept, containers: [{name: app, image: a, args: [a]}, {name: side, image: s}], volumes: [{name: v, emptyDir: {}}]}}`
		app, side = `{name: app, image: a, args: [a]}`, `{name: side, image: s}`
	)
	spec := func(fields string) string { return `{metadata: {resourceVersion: "7"}, spec: {` + fields + `}}` }
	for name, c := range map[string]struct{ patch, want string }{
		"nothing":                  {`{}`, `{metadata: {resourceVersion: "7"}}`},
		"one item of a keyed list": {`spec: {containers: [{name: side, image: t}]}`, spec(`containers: [` + app + `, {name: side, image: t}]`)},
		"a new item":               {`spec: {containers: [{name: new}]}`, spec(`containers: [{name: new}, ` + app + `, ` + side + `]`)},
		"a list with no key":       {`spec: {containers: [{name: app, args: [b]}]}`, spec(`containers: [{name: app, image: a, args: [b]}, ` + side + `]`)},
		"null":                     {`metadata: {labels: {a: null}}`, `metadata: {resourceVersion: "7", labels: {a: null}}`},

		"$patch: delete":            {`spec: {containers: [{name: app, $patch: delete}]}`, spec(`containers: [` + side + `]`)},
		"$patch: replace of a list": {`spec: {containers: [{name: new}, {$patch: replace}]}`, spec(`containers: [{name: new}]`)},
		"$patch: replace of a map":  {`metadata: {labels: {$patch: replace, c: c}}`, `metadata: {resourceVersion: "7", labels: {a: null, b: null, c: c}}`},
		"$setElementOrder":          {`spec: {$setElementOrder/containers: [{name: side}, {name: app}]}`, spec(`containers: [` + side + `, ` + app + `]`)},
		"$deleteFromPrimitiveList":  {`metadata: {$deleteFromPrimitiveList/finalizers: [a]}`, `metadata: {resourceVersion: "7", finalizers: [b]}`},
		"$retainKeys": {
			`spec: {volumes: [{name: v, $retainKeys: [name, secret], secret: {secretName: s}}]}`, spec(`volumes: [{name: v, secret: {secretName: s}}]`),
		},

		"its own version":     {`metadata: {resourceVersion: "3"}`, `metadata: {resourceVersion: "3"}`},
		"a version taken out": {`{metadata: {resourceVersion: null}, spec: {hostname: h}}`, spec(`hostname: h`)},
		"an empty version":    {`{metadata: {resourceVersion: ""}, spec: {hostname: h}}`, spec(`hostname: h`)},
	} {
		got, err := MergePatch(jsonOf(t, pod), jsonOf(t, c.patch))
		if diff := cmp.Diff(string(jsonOf(t, c.want)), string(got)); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestMergePatchRefuses(t *testing.T) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "app"}]}}`
	for _, c := range []struct{ current, patch, want string }{
		{pod, `{"spec": `, "invalid JSON"},
		{pod, `[]`, "invalid JSON"},
		{pod, `{"spec": {"containers": [{"image": "a"}]}}`, "merge key: name"},
		{pod, `{"spec": {"$patch": "shuffle"}}`, "unknown patch type"},
		{`{"apiVersion": "apps/v9", "kind": "Deployment"}`, `{}`, "not one of Kubernetes' kinds"},
	} {
		if got, err := MergePatch([]byte(c.current), []byte(c.patch)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %s and %v, want an error with %q", c.patch, got, err, c.want)
		}
	}
}
