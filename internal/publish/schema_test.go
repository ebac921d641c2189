package publish

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

func TestExportedSchemaOnlyWidens(t *testing.T) {
	var current *resourceSchema
	for _, step := range []struct {
		field, want string
		changes     bool
	}{{"older", "older", true}, {"older", "older", false}, {"newer", "newer older", true}, {"older", "newer older", false}} {
		root := props{Type: "object", Required: []string{step.field}, Properties: map[string]props{step.field: {Type: "string"}}}
		def, err := newDefinition(fromCRD, crdSpec{
			Group: "example.com", Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "parts", Kind: "Part"},
			Versions: []crdVersion{{
				Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
				SelectableFields: []apiextensionsv1.SelectableField{{JSONPath: "." + step.field}},
			}},
		}, "")
		if err != nil {
			t.Fatal(err)
		}
		next, err := change{name: "parts.example.com", def: def}.widen(current)
		if err != nil || (next != nil) != step.changes {
			t.Fatalf("with %s, the new schema is %+v (%v)", step.field, next, err)
		}
		if next != nil {
			stored, _ := json.Marshal(next)
			if current = nil; json.Unmarshal(stored, &current) != nil || strings.Contains(string(stored), "selectableFields") {
				t.Fatalf("with %s, it is stored as %s", step.field, stored)
			}
		}
		if got := strings.Join(slices.Sorted(maps.Keys(current.Spec.Versions[0].Schema.Properties)), " "); got != step.want {
			t.Errorf("after %s, the fields are %q, want %q", step.field, got, step.want)
		}
	}
}
