package apiexport

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/kcp-syncer/syncer/internal/publish/crds"
)

func TestExportedSchemaOnlyWidens(t *testing.T) {
	var current *resourceSchema
	for _, step := range []struct {
		field, want string
		changes     bool
	}{{"older", "older", true}, {"older", "older", false}, {"newer", "newer older", true}, {"older", "newer older", false}} {
		root := apiextensionsv1.JSONSchemaProps{Type: "object", Required: []string{step.field}, Properties: map[string]apiextensionsv1.JSONSchemaProps{step.field: {Type: "string"}}}
		def, err := crds.Custom(&apiextensionsv1.CustomResourceDefinition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "example.com", Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "parts", Kind: "Part"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
				SelectableFields: []apiextensionsv1.SelectableField{{JSONPath: "." + step.field}},
			}},
		}}, "")
		if err != nil {
			t.Fatal(err)
		}
		next, err := widen(crds.Change{Definition: def}, current, false)
		if err != nil || (next != nil) != step.changes {
			t.Fatalf("with %s, the new schema is %+v (%v)", step.field, next, err)
		}
		if next != nil {
			stored, _ := json.Marshal(next)
			if current = nil; json.Unmarshal(stored, &current) != nil || strings.Contains(string(stored), "selectableFields") {
				t.Fatalf("with %s, it is stored as %s", step.field, stored)
			}
		}
		if kept, err := widen(crds.Change{Definition: def}, current, true); err != nil || kept == nil || len(kept.Spec.Versions[0].SelectableFields) != 1 {
			t.Errorf("with %s, the schema for a kcp that keeps selectors is %+v (%v)", step.field, kept, err)
		}
		if got := strings.Join(slices.Sorted(maps.Keys(current.Spec.Versions[0].Schema.Properties)), " "); got != step.want {
			t.Errorf("after %s, the fields are %q, want %q", step.field, got, step.want)
		}
	}
}
