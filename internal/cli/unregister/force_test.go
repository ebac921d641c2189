package unregister

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

func TestKindOfFindsSettingsByAnyName(t *testing.T) {
	runs := schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "runs"}
	others := schema.GroupVersionResource{Group: "other.org", Version: "v1", Resource: "runs"}
	discovered := catalog.Builtin().With(catalog.API{GroupVersionResource: runs, Kind: "Run", ShortNames: []string{"rn"}, Namespaced: true})
	twice := discovered.With(catalog.API{GroupVersionResource: others, Kind: "Run", Namespaced: true})
	u := &unstructured.Unstructured{}
	u.SetKind("Run")
	u.SetUID("1")
	for _, c := range []struct {
		name    string
		served  *catalog.Catalog
		applies bool
		err     error
	}{
		{"rn", discovered, true, nil},
		{"runs.v1.example.com", twice, true, nil},
		{"Run", catalog.Builtin(), true, nil},
		{"runs.other.org", twice, false, nil},
		{"gadgets.example.com", discovered, false, nil},
		{"runs", twice, false, catalog.ErrAmbiguous},
	} {
		kind, err := kindOf(c.served, []config.Kind{{Resource: c.name, RunOnce: new(true)}}, runs, u)
		if kind.RunOnce != c.applies || !errors.Is(err, c.err) {
			t.Errorf("%s: got %t and %v, want %t and %v", c.name, kind.RunOnce, err, c.applies, c.err)
		}
	}
}
