package translate

import (
	"encoding/json"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// allocated is the content of the allocated annotation. It lists values and not positions, so it still
// holds after a user has reordered a list.
type allocated map[field.Path][]any

func allocatedOf(original *unstructured.Unstructured) allocated {
	var record allocated
	if text := original.GetAnnotations()[api.AnnotationAllocated]; text != "" {
		_ = utiljson.Unmarshal([]byte(text), &record) // A garbled record is as good as none.
	}
	return record
}

func (a allocated) has(path field.Path, value any) bool {
	return slices.ContainsFunc(a[path], func(v any) bool { return reflect.DeepEqual(v, value) })
}

// chosen reports whether the user asked for a value, and may.
func (a allocated) chosen(owned kinds.Owned, obj map[string]any, value any) bool {
	return value != nil && owned.Chosen != nil && owned.Chosen(obj, value) && !a.has(owned.Path, value)
}

func withholdAllocated(kind kinds.Kind, obj map[string]any, record allocated) {
	for _, owned := range kind.Owned {
		owned.Path.Visit(obj, func(parent map[string]any, key string) {
			if !record.chosen(owned, obj, parent[key]) {
				delete(parent, key)
			}
		})
	}
}

// ShowAllocated returns the original with the values that the cluster allocated for its copy, or nil if it
// shows them already. Without a copy, it takes them out.
func ShowAllocated(kind kinds.Kind, original, copied *unstructured.Unstructured) *unstructured.Unstructured {
	if len(kind.Owned) == 0 {
		return nil
	}
	var source map[string]any
	if copied != nil {
		source = copied.Object
	}
	shown, before, after := original.DeepCopy(), allocatedOf(original), allocated{}
	for _, owned := range kind.Owned {
		owned.Path.VisitBoth(shown.Object, source, func(parent, copyParent map[string]any, key string) {
			switch value := copyParent[key]; {
			case before.chosen(owned, shown.Object, parent[key]):
			case value != nil:
				parent[key], after[owned.Path] = value, append(after[owned.Path], value)
			case before.has(owned.Path, parent[key]):
				delete(parent, key)
			}
		})
	}
	if len(after) == 0 {
		unstructured.RemoveNestedField(shown.Object, "metadata", "annotations", api.AnnotationAllocated)
	} else {
		text, _ := json.Marshal(after) // The values came from JSON.
		_ = unstructured.SetNestedField(shown.Object, string(text), "metadata", "annotations", api.AnnotationAllocated)
	}
	if reflect.DeepEqual(shown.Object, original.Object) {
		return nil
	}
	return shown
}
