package crds

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// anything is the schema that takes, and keeps, any value.
func anything() props { return props{XPreserveUnknownFields: new(true)} }

func keepsUnknown(s props) bool { return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields }

func scalar(s props) bool { return s.Type != "" && s.Type != "object" && s.Type != "array" }

// undeclare takes a field out of an object's schema, and has the object keep it all the same.
func undeclare(object *props, name string) {
	delete(object.Properties, name)
	object.XPreserveUnknownFields = new(true)
}

// fieldAt returns the schema of the field at a path such as ".spec.replicas", or the zero one.
func fieldAt(s *props, path string) props {
	at := *s
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "."), ".") {
		at = at.Properties[name]
	}
	return at
}

// selectable reports whether the server lets field selectors use a path.
func selectable(root *props, path string) bool { return scalar(fieldAt(root, path)) }

// setDefault gives a default, as JSON, to the field at a path.
func setDefault(s *props, path, value string) {
	editField(s, path, func(field *props) { field.Default = &apiextensionsv1.JSON{Raw: []byte(value)} })
}

// editField changes the schema of the field at a dotted path, which passes through lists. It does nothing where the schema
// lacks the field.
func editField(s *props, path string, edit func(*props)) {
	if s.Items != nil {
		s = s.Items.Schema
	}
	name, rest, nested := strings.Cut(path, ".")
	field, ok := s.Properties[name]
	if !ok {
		return
	}
	if nested {
		editField(&field, rest, edit)
	} else {
		edit(&field)
	}
	s.Properties[name] = field
}

// walk calls visit for a schema and then for all that it holds.
func walk(s *props, visit func(*props)) {
	visit(s)
	for name, field := range s.Properties {
		walk(&field, visit)
		s.Properties[name] = field
	}
	if s.Items != nil && s.Items.Schema != nil {
		walk(s.Items.Schema, visit)
	}
	if values := valuesOf(*s); values != nil {
		walk(values, visit)
	}
}

// valuesOf returns the schema of a map's values, or nil for anything but a map.
func valuesOf(s props) *props {
	if s.AdditionalProperties == nil {
		return nil
	}
	return s.AdditionalProperties.Schema
}
