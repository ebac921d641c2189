package watch

import (
	"testing"
	"unique"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestParseKeepsFactsAndDropsManagedFields(t *testing.T) {
	marks := Marks{Labels: []string{"kcp-syncer.dev/target", "absent"}, Annotations: []string{"kcp-syncer.dev/upstream-uid"}, FieldManager: "kcp-syncer"}
	o := marks.parse(` {"spec": {"metadata": {"name": "decoy"}}, "metadata": {"name": "web", "namespace": "shop", "uid": "u", "resourceVersion": "7",
		"finalizers": ["a/b"], "deletionTimestamp": "2026-01-01T00:00:00Z",
		"labels": {"kcp-syncer.dev/origin": "o", "kcp-syncer.dev\u002ftarget": ""}, "annotations": {"kcp-syncer.dev/upstream-uid": "up"},
		"managedFields": [
			{"manager": "hpa", "subresource": "scale", "time": "2026-01-02T00:00:00Z"},
			{"manager": "older", "time": "2026-01-01T00:00:00Z"},
			{"manager": "kubelet", "subresource": "status", "time": "2026-01-03T00:00:00Z", "fieldsV1": {"f:status": {".": {}, "f:phase": {}, "f:lost": {}, "f:filled": {"f:a": {}}}}},
			{"manager": "kcp-syncer", "subresource": "status", "fieldsV1": {"f:status": {"f:own": {}, "f:lost": {"f:a": {}}, "f:filled": {}}}},
			{"manager": "kcp-syncer", "operation": "Apply", "fieldsV1": {"f:spec": {}}}], "generation": 3}}`, `"kind":"Thing",`)
	want := &Object{
		Namespace: "shop", Name: "web", UID: "u", ResourceVersion: "7", Finalizers: []string{"a/b"}, Deleting: true, Seen: o.Seen,
		Managers: &Managers{Applied: unique.Make(`{"f:spec": {}}`), Rival: "hpa", Scaled: true},
	}
	if diff := cmp.Diff(want, o, cmpopts.IgnoreUnexported(Object{}), cmpopts.EquateComparable(Managers{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{"filled", "phase"}, o.OthersStatus()); diff != "" {
		t.Errorf("what others have written of the status (-want +got):\n%s", diff)
	}
	for key, want := range map[string]bool{"kcp-syncer.dev/target": true, "kcp-syncer.dev/upstream-uid": true, "kcp-syncer.dev/origin": false, "absent": false} {
		if _, kept := o.Metadata().Mark(key); kept != want {
			t.Errorf("whether %s is kept is %t", key, kept)
		}
	}
	if u := o.Decode(); u.GetKind() != "Thing" || u.GetGeneration() != 3 || o.Mentions("fieldsV1") {
		t.Errorf("the content is %s", o.body)
	}
	if part := string(o.Only("spec.metadata.name", "missing").body); part != `{"name":"decoy"}` {
		t.Errorf("a part is %s", part)
	}
}
