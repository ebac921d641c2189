package crds

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

func TestWithdrawnDefaultLeavesAnOlderCRD(t *testing.T) {
	publish := func(current *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
		root := props{Type: "object", Properties: map[string]props{"spec": {Type: "object", Properties: map[string]props{"parallelism": {Type: "integer"}}}}}
		def, err := newDefinition(fromOpenAPI, crdSpec{
			Group: "batch", Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "jobs"},
			Versions: []crdVersion{{Name: "v1", Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root}}},
		}, "")
		if err != nil {
			t.Fatal(err)
		}
		next, err := Change{Definition: def}.ApplyTo(current)
		if err != nil {
			t.Fatal(err)
		}
		return next
	}
	older := publish(nil)
	setDefault(older.Spec.Versions[0].Schema.OpenAPIV3Schema, "spec.parallelism", "1")
	next := publish(older)
	if next == nil || fieldAt(next.Spec.Versions[0].Schema.OpenAPIV3Schema, ".spec.parallelism").Default != nil {
		t.Errorf("the default has stayed: %v", next)
	}
}
