package swagger

import (
	"path"
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

const (
	kindExtension    = "x-kubernetes-group-version-kind"
	unknownExtension = "x-kubernetes-preserve-unknown-fields"
)

// definitionV2 converts a named schema.
func definitionV2(s spec.Schema) spec.Schema {
	if kinds, isKind := s.Extensions[kindExtension]; isKind && keepsUnknown(s) {
		open := spec.Schema{SchemaProps: spec.SchemaProps{Type: spec.StringOrArray{"object"}}}
		open.AddExtension(kindExtension, kinds)
		return open
	}
	if len(s.Type) == 0 && len(s.OneOf) > 0 { // A Quantity or an IntOrString.
		s.Type = spec.StringOrArray{"string"}
	}
	return schemaV2(s)
}

// schemaV2 leaves out what v2 cannot say, and what would make kubectl refuse a valid object, as an API server does for a CRD.
// It changes the schemas that s points to.
func schemaV2(s spec.Schema) spec.Schema {
	if len(s.AllOf) == 1 && s.AllOf[0].Ref.String() != "" { // v3 wraps a reference that has a description.
		s.Ref = s.AllOf[0].Ref
	}
	if target := s.Ref.String(); target != "" {
		s.Ref, _ = spec.NewRef("#/definitions/" + path.Base(target)) // It was valid in its old place.
	}
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return s.Properties[name].Nullable })
	if values := s.AdditionalProperties; values != nil && values.Schema != nil {
		if values.Schema.Nullable {
			s.Required = nil
		}
		*values.Schema = schemaV2(*values.Schema)
	}
	if s.Nullable || keepsUnknown(s) {
		s.Items, s.Properties = nil, nil
	}
	if s.Nullable || s.Type.Contains("array") && s.Items == nil || s.Type.Contains("object") && keepsUnknown(s) {
		s.Type = nil
	}
	s.AllOf, s.AnyOf, s.OneOf, s.Not, s.Default, s.Nullable = nil, nil, nil, nil, nil, false
	for name, field := range s.Properties {
		s.Properties[name] = schemaV2(field)
	}
	if s.Items != nil && s.Items.Schema != nil {
		*s.Items.Schema = schemaV2(*s.Items.Schema)
	}
	return s
}

func keepsUnknown(s spec.Schema) bool {
	keeps, _ := s.Extensions.GetBool(unknownExtension)
	return keeps
}
