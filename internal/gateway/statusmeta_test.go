package gateway

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestDroppedMetadata(t *testing.T) {
	const answer = `{"metadata": {"uid": "u", "labels": {"a": "1"}, "annotations": {"b": "2"}}, "status": {}}`
	for name, c := range map[string]struct {
		resource   string
		patchType  types.PatchType
		body, want string
	}{
		"an update that changes neither": {"jobs", "", answer, ""},
		"an update in YAML":              {"jobs", "", "metadata:\n  labels: {a: '1'}\n  annotations: {b: '2'}", ""},
		"an update in an unknown form":   {"jobs", "", "\xd9\xd9\xf7", ""},
		"an update": {"jobs", "", `{"metadata": {"labels": {"c": "3"}, "annotations": {"b": "2"}}}`,
			`{"metadata":{"labels":{"a":null,"c":"3"},"uid":"u"}}`},
		"a patch of the status alone":  {"jobs", types.MergePatchType, `{"metadata": {"uid": "u"}, "status": {"active": 1}}`, ""},
		"a patch that changes nothing": {"jobs", types.MergePatchType, `{"metadata": {"labels": {"a": "1"}}}`, ""},
		"a patch": {"jobs", types.StrategicMergePatchType, `{"metadata": {"annotations": {"b": null, "c": "3"}}, "spec": {"suspend": true}}`,
			`{"metadata":{"annotations":{"b":null,"c":"3"},"uid":"u"}}`},
		"an apply":              {"jobs", types.ApplyYAMLPatchType, "metadata:\n  labels: {c: x}", `{"metadata":{"labels":{"c":"x"},"uid":"u"}}`},
		"a Deployment's labels": {"deployments", types.MergePatchType, `{"metadata": {"labels": {"c": "3"}}}`, ""},
		"a JSON patch": {"jobs", types.JSONPatchType, `[{"op": "remove", "path": "/spec/suspend"}, {"op": "remove", "path": "/metadata/labels/a"}]`,
			`[{"op":"remove","path":"/metadata/labels/a"}]`},
		"a JSON patch that only tests": {"jobs", types.JSONPatchType, `[{"op": "test", "path": "/metadata/labels/a", "value": "1"}]`, ""},
	} {
		if _, patch := droppedMetadata(c.resource, c.patchType, []byte(c.body), []byte(answer)); string(patch) != c.want {
			t.Errorf("%s: the patch is %s, want %s", name, patch, c.want)
		}
	}
}
