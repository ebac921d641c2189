package translate

import (
	"encoding/json"
	"maps"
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

func (a allocated) String() string {
	if len(a) == 0 {
		return ""
	}
	text, _ := json.Marshal(a) // The values came from JSON.
	return string(text)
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
		_ = unstructured.SetNestedField(shown.Object, after.String(), "metadata", "annotations", api.AnnotationAllocated)
	}
	if reflect.DeepEqual(shown.Object, original.Object) {
		return nil
	}
	return shown
}

// MendRecord returns what the allocated annotation of an original should be, if a user's write has made it untrue. The copy may
// be nil. applied returns the part of the copy that the agent has applied.
//
// A new claim or Pod that was made from an exported manifest inherits a record, which would keep its volume or node from going down.
// And an update that keeps the cluster's values but replaces the annotations would make those values pass for the user's.
func MendRecord(kind kinds.Kind, original, copied *unstructured.Unstructured, applied func() map[string]any) (record string, untrue bool) {
	if len(kind.Owned) == 0 || kind.IsPod && copied != nil {
		return "", false
	}
	known := allocatedOf(original)
	if copied == nil {
		return "", (kind.Role == kinds.Claim || kind.IsPod) && len(known) > 0 && hasFirstStatus(original)
	}
	mended := allocated{}
	maps.Copy(mended, known)
	for _, owned := range kind.Owned {
		owned.Path.VisitBoth(original.Object, copied.Object, func(parent, copyParent map[string]any, key string) {
			value := parent[key]
			if known.chosen(owned, original.Object, value) && reflect.DeepEqual(value, copyParent[key]) &&
				!(allocated{owned.Path: owned.Path.Values(applied())}).has(owned.Path, value) && !headless(value) {
				mended[owned.Path], untrue = append(mended[owned.Path], value), true
			}
		})
	}
	return mended.String(), untrue
}

// hasFirstStatus reports whether a claim or Pod has no status but the one that it is created with.
func hasFirstStatus(original *unstructured.Unstructured) bool {
	status := statusOf(original)
	return len(status) == 0 || len(status) == 1 && status["phase"] == "Pending"
}

// headless reports whether a value is a Service's clusterIP or clusterIPs that asks for no address. No cluster allocates that.
func headless(value any) bool { return value == "None" || reflect.DeepEqual(value, []any{"None"}) }
