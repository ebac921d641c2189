package crds

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// union joins two schemas into one that takes, and keeps, all that either does. Joining the result with
// either again changes nothing, which is why agents of different clusters settle on one CRD.
type union struct {
	// builtin says that both were made by this package. Their defaults and list keys then come from
	// Kubernetes, hold in every cluster, and are kept even if only one has them.
	builtin bool
}

// of may reuse parts of a and b.
func (u union) of(a, b props) props {
	if !sameShape(a, b) {
		return incompatible(a, b)
	}
	s := common(a, b)
	s.Properties = u.properties(a, b)
	if a.Items != nil && b.Items != nil {
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(u.of(*a.Items.Schema, *b.Items.Schema))}
	}
	s.AdditionalProperties = either(a.AdditionalProperties, b.AdditionalProperties)
	if valuesOf(a) != nil && valuesOf(b) != nil {
		s.AdditionalProperties.Schema = new(u.of(*valuesOf(a), *valuesOf(b)))
	}
	if u.builtin {
		keepBuiltinTraits(&s, a, b)
	} else if !keysHold(s) {
		s.XListType, s.XListMapKeys = nil, nil
	}
	return s
}

func sameShape(a, b props) bool {
	return a.Type == b.Type && a.XIntOrString == b.XIntOrString && a.XEmbeddedResource == b.XEmbeddedResource &&
		(valuesOf(a) == nil) == (valuesOf(b) == nil)
}

func incompatible(a, b props) props {
	s := anything()
	s.Description, s.Nullable = a.Description, a.Nullable || b.Nullable
	return s
}

// common returns the constraints that hold for the values of both, without the schemas nested in them.
func common(a, b props) props {
	s := props{
		Type: a.Type, XIntOrString: a.XIntOrString, XEmbeddedResource: a.XEmbeddedResource,
		Description: cmp.Or(a.Description, b.Description), Title: a.Title, Example: a.Example, ExternalDocs: a.ExternalDocs,

		Nullable:               a.Nullable || b.Nullable,
		XPreserveUnknownFields: either(a.XPreserveUnknownFields, b.XPreserveUnknownFields),
		Required:               intersect(a.Required, b.Required),
		XValidations:           intersect(a.XValidations, b.XValidations),

		Minimum: lower(a.Minimum, b.Minimum), Maximum: higher(a.Maximum, b.Maximum),
		MinLength: lower(a.MinLength, b.MinLength), MaxLength: higher(a.MaxLength, b.MaxLength),
		MinItems: lower(a.MinItems, b.MinItems), MaxItems: higher(a.MaxItems, b.MaxItems),
		MinProperties: lower(a.MinProperties, b.MinProperties), MaxProperties: higher(a.MaxProperties, b.MaxProperties),
		ExclusiveMinimum: a.ExclusiveMinimum && b.ExclusiveMinimum, ExclusiveMaximum: a.ExclusiveMaximum && b.ExclusiveMaximum,

		// Where these differ they go, and each cluster applies its own when the copy arrives.
		Default: agreed(a.Default, b.Default), Format: agreed(a.Format, b.Format), Pattern: agreed(a.Pattern, b.Pattern),
		MultipleOf: agreed(a.MultipleOf, b.MultipleOf), Not: agreed(a.Not, b.Not),
		AllOf: agreed(a.AllOf, b.AllOf), AnyOf: agreed(a.AnyOf, b.AnyOf), OneOf: agreed(a.OneOf, b.OneOf),
		XMapType: agreed(a.XMapType, b.XMapType),
	}
	if len(a.Enum) > 0 && len(b.Enum) > 0 {
		s.Enum = appendMissing(a.Enum, b.Enum)
	}
	if same(a.XListType, b.XListType) && slices.Equal(a.XListMapKeys, b.XListMapKeys) {
		s.XListType, s.XListMapKeys = a.XListType, a.XListMapKeys
	}
	return s
}

func (u union) properties(a, b props) map[string]props {
	all := map[string]props{}
	for name, field := range a.Properties {
		if other, ok := b.Properties[name]; ok {
			all[name] = u.of(field, other)
		} else {
			all[name] = u.alone(field, b)
		}
	}
	for name, field := range b.Properties {
		if _, ok := a.Properties[name]; !ok {
			all[name] = u.alone(field, a)
		}
	}
	return all
}

// alone adapts a field that the other object does not declare.
func (u union) alone(field, other props) props {
	if !u.builtin {
		// A default would put the field into objects that go to a cluster which does not know it.
		field.Default = nil
	}
	if keepsUnknown(other) {
		// Objects may already hold the field, with more in it than this schema knows.
		walk(&field, func(s *props) {
			if s.Type == "object" && s.AdditionalProperties == nil {
				s.XPreserveUnknownFields = new(true)
			}
		})
	}
	return field
}

func keepBuiltinTraits(s *props, a, b props) {
	s.Default, s.XMapType = either(a.Default, b.Default), either(a.XMapType, b.XMapType)
	keyed := a
	if len(b.XListMapKeys) > len(a.XListMapKeys) || a.XListType == nil {
		keyed = b
	}
	s.XListType, s.XListMapKeys = keyed.XListType, keyed.XListMapKeys
	for _, key := range s.XListMapKeys {
		if items := s.Items.Schema; items.Properties[key].Default == nil {
			items.Required = appendMissing(items.Required, []string{key})
		}
	}
}

// keysHold reports whether a list's items still meet what the server demands of its list type.
func keysHold(list props) bool {
	if list.XListType == nil || *list.XListType == "atomic" {
		return true
	}
	items := list.Items.Schema
	return !items.Nullable && !slices.ContainsFunc(list.XListMapKeys, func(key string) bool {
		field := items.Properties[key]
		return field.Nullable || field.Default == nil && !slices.Contains(items.Required, key)
	})
}

// same compares two values as the server would store them, so that nil equals empty inside a struct.
func same[T any](a, b T) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

func agreed[T any](a, b T) (none T) {
	if same(a, b) {
		return a
	}
	return none
}

func either[T any](a, b *T) *T { return cmp.Or(a, b) }

func lower[T cmp.Ordered](a, b *T) *T {
	if a == nil || b == nil {
		return nil
	}
	return new(min(*a, *b))
}

func higher[T cmp.Ordered](a, b *T) *T {
	if a == nil || b == nil {
		return nil
	}
	return new(max(*a, *b))
}

func includes[T any](list []T, item T) bool {
	return slices.ContainsFunc(list, func(other T) bool { return same(item, other) })
}

func intersect[S ~[]T, T any](a, b S) S {
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return !includes(b, item) })
}

func appendMissing[T any](list, more []T) []T {
	for _, item := range more {
		if !includes(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}
