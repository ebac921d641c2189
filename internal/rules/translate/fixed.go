package translate

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// KeepFixed leaves each of the kind's Fixed fields as the running copy has it, so that the cluster takes the other edits. It
// returns an error, for the owner to read, if the original asks for something else.
func (c *Copy) KeepFixed(live *unstructured.Unstructured) (unmet error) {
	for _, path := range c.kind.Fixed {
		path.VisitBoth(c.Object.Object, live.Object, func(parent, liveParent map[string]any, key string) {
			if parent[key] != nil && liveParent != nil && !reflect.DeepEqual(withoutZeros(parent[key]), withoutZeros(liveParent[key])) {
				delete(parent, key)
				unmet = errFixed(path)
			}
		})
	}
	return unmet
}

// CheckFixed refuses an edit of an original that its copy could not take, and that the translation would hide from the cluster.
func CheckFixed(kind kinds.Kind, before, after *unstructured.Unstructured) error {
	paths := kind.Fixed
	if kind.IsPod {
		paths = append(slices.Clip(paths), "spec.nodeName")
	}
	for _, path := range paths {
		if values := setValues(path, after); len(values) > 0 && !reflect.DeepEqual(values, setValues(path, before)) {
			return errFixed(path)
		}
	}
	return nil
}

func setValues(path field.Path, obj *unstructured.Unstructured) []any {
	return slices.DeleteFunc(path.Values(obj.Object), func(value any) bool { return withoutZeros(value) == nil })
}

func errFixed(path field.Path) error {
	return fmt.Errorf("%s cannot be changed on an object that exists in the cluster: delete the object, and create it anew", path)
}
