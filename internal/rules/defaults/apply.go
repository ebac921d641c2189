package defaults

import (
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// CompleteApplied returns the body of a server-side apply with each of its values as it would be stored. It adds no field outside
// a list, so the applier owns no more than it did. old is nil if there is no such object.
//
// kcp takes a keyed list as one value. Without this, an unchanged list would differ from the stored one by its defaults, and the
// apply would conflict with every other manager of the list.
func CompleteApplied(body, old *unstructured.Unstructured) *unstructured.Unstructured {
	var stored map[string]any
	if old != nil {
		stored = old.Object
	}
	completed := Complete(Write{Object: &unstructured.Unstructured{Object: overlaid(stored, body.Object)}, Old: old})
	applied := asStored(body.Object, completed.Object, stored)
	applied["metadata"] = body.Object["metadata"]
	return &unstructured.Unstructured{Object: applied}
}

// overlaid returns an object with the fields of another laid over it.
func overlaid(under, over map[string]any) map[string]any {
	result := map[string]any{}
	maps.Copy(result, under)
	for key, value := range over {
		if above, isMap := value.(map[string]any); isMap {
			below, _ := under[key].(map[string]any)
			value = overlaid(below, above)
		}
		result[key] = value
	}
	return result
}

// asStored returns the applied fields with their completed values. An empty value that is never stored, such as hostNetwork: false,
// stays only where it has something to clear.
func asStored(applied, completed, stored map[string]any) map[string]any {
	result := maps.Clone(applied)
	for key, value := range applied {
		switch fields, isMap := value.(map[string]any); {
		case value == nil:
		case isEmpty(value) && completed[key] == nil && stored[key] == nil:
			delete(result, key)
		case isMap:
			inner, _ := completed[key].(map[string]any)
			before, _ := stored[key].(map[string]any)
			result[key] = asStored(fields, inner, before)
		case completed[key] != nil:
			result[key] = completed[key]
		}
	}
	return result
}

func isEmpty(value any) bool {
	v := reflect.ValueOf(value)
	return v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}
