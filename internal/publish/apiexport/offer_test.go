package apiexport

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/publish/crds"
)

func TestOfferIsTakenOnlyForItsOwnResource(t *testing.T) {
	parts := schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "parts"}
	define := func(plural string) crds.Definition {
		def, err := crds.Custom(&apiextensionsv1.CustomResourceDefinition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: parts.Group, Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: plural, Kind: "Part"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
			}},
		}}, "")
		if err != nil {
			t.Fatal(err)
		}
		return def
	}
	good, foreign := define("parts"), define("others")
	for name, definitions := range map[string]map[string]crds.Definition{
		"its own": {"": good, "v1": good}, "another": {"": foreign}, "another for one version": {"": good, "v1": foreign}, "none": nil, "an empty one": {"": {}},
	} {
		packed, err := Offer{API: catalog.API{GroupVersionResource: parts}, Definitions: definitions}.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := DecodeOffer(packed, parts.GroupResource()); (err == nil) != (name == "its own") {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
