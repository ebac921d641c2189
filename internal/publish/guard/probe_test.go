package guard

import (
	"encoding/json"
	"testing"
)

func TestMergeLists(t *testing.T) {
	const merged = `{x-kubernetes-list-map-keys: [name], x-kubernetes-patch-strategy: merge}`
	for list, want := range map[string]bool{merged: true, `{x-kubernetes-list-map-keys: [name]}`: false, `{type: array}`: false} {
		var models Models
		err := json.Unmarshal(jsonOf(t, `components: {schemas: {
			io.k8s.ObjectMeta: {properties: {ownerReferences: `+merged+`}},
			io.kcp.Thing: {properties: {spec: {properties: {list: `+list+`}}}}}}`), &models)
		if got := models.MergeLists(); err != nil || got != want {
			t.Errorf("with the list %s in a CRD: got %t and %v", list, got, err)
		}
	}
}
