package translate

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Shown is what is known of a mirror's past.
type Shown struct {
	// Applied is the part of it that is still as the agent wrote it.
	Applied map[string]any
	// Keys are the MarkKeys that it had when it last agreed with its child. They may be unknown.
	Keys string
}

var markFields = []string{"labels", "annotations"}

// MarkKeys has a line for each of an object's labels and annotations.
func MarkKeys(obj *unstructured.Unstructured) string {
	var keys []string
	for _, name := range markFields {
		for key := range pairsAt(field.Path("metadata."+name), obj.Object) {
			if !bookkeeping(key) {
				keys = append(keys, name+" "+key)
			}
		}
	}
	return strings.Join(keys, "\n")
}

// MirrorEdit returns a child with the edits that users have made to its mirror, or nil if they have made none that can
// reach it. want is what Mirror makes of the child.
//
// A value is a user's if the agent has not written it. A missing one is a user's doing if the mirror has had it.
func (t *Translator) MirrorEdit(kind kinds.Kind, child, mirror *unstructured.Unstructured, want *Copy, past Shown) *unstructured.Unstructured {
	if kind.KeepAddresses != nil {
		return nil // Its controller would let go of one with another label, whose addresses nothing then checks.
	}
	unchanged, edited, changed := StampOf(mirror) == want.stamp, child.DeepCopy(), false
	take := func(parent map[string]any, key string, shown any, stillApplied, had bool) {
		if reflect.DeepEqual(shown, withoutNulls(parent[key])) || stillApplied || shown == nil && !had {
			return
		}
		if parent[key], changed = runtime.DeepCopyJSONValue(shown), true; shown == nil {
			delete(parent, key)
		}
	}
	earlier := strings.Split(past.Keys, "\n")
	for _, name := range markFields {
		path := field.Path("metadata." + name)
		pairs, shown, owned := map[string]any{}, pairsAt(path, mirror.Object), pairsAt(path, past.Applied)
		maps.Copy(pairs, pairsAt(path, child.Object))
		for _, key := range slices.Concat(slices.Collect(maps.Keys(pairs)), slices.Collect(maps.Keys(shown))) {
			if isUsersKey(kind, key) {
				take(pairs, key, shown[key], owned[key] != nil, unchanged || slices.Contains(earlier, name+" "+key))
			}
		}
		_ = unstructured.SetNestedMap(edited.Object, pairs, "metadata", name) // Every object has metadata.
	}
	for _, path := range kind.Editable {
		path.VisitBoth(edited.Object, mirror.Object, func(parent, shown map[string]any, key string) {
			if shown != nil {
				stillApplied := slices.ContainsFunc(path.Values(past.Applied), func(v any) bool { return reflect.DeepEqual(v, shown[key]) })
				take(parent, key, shown[key], stillApplied, unchanged)
			}
		})
	}
	if !changed {
		return nil
	}
	if len(kind.Adopters) > 0 && !maps.Equal(edited.GetLabels(), child.GetLabels()) {
		_ = unstructured.SetNestedField(edited.Object, t.Origin, "metadata", "annotations", api.AnnotationEdited) // It is a map.
	}
	return edited
}

func pairsAt(path field.Path, obj map[string]any) map[string]any {
	pairs, _ := path.Get(obj).(map[string]any)
	return pairs
}

// CheckMirrorEdit refuses a change of a mirror that could not reach its child. It also refuses a user's creation of one, where before is nil.
func CheckMirrorEdit(kind kinds.Kind, before, after *unstructured.Unstructured) error {
	if before == nil {
		return fmt.Errorf("it has the name and the marks of a mirror, and so would not run: give it another name, or take out the annotation %s and the label %s",
			api.AnnotationMirror, api.LabelTarget)
	}
	if kind.KeepAddresses != nil {
		return errors.New("it shows the Pods that its Service selects: change that Service, or take its selector out to write your own")
	}
	was, is := content(before.Object), content(after.Object)
	allowed := slices.Clone(markFields)
	for _, path := range kind.Editable {
		path.Remove(was)
		path.Remove(is)
		allowed = append(allowed, string(path))
	}
	// A typed client adds the empty values that its structs cannot leave out.
	if reflect.DeepEqual(withoutZeros(was), withoutZeros(is)) {
		return nil
	}
	return fmt.Errorf("it shows an object that a controller has made, in which only these can be changed: %s", strings.Join(allowed, ", "))
}

// withoutZeros returns a deep copy that has no null, false or empty value in any map. It returns nil for such a value.
func withoutZeros(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, v := range value {
			if v = withoutZeros(v); v != nil {
				kept[key] = v
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case []any:
		var kept []any
		for _, v := range value {
			kept = append(kept, withoutZeros(v))
		}
		if kept != nil {
			return kept
		}
	default:
		if value != false && value != "" {
			return value
		}
	}
	return nil
}

// SameButForPlace reports whether two states of an original differ only in what a cluster has no say in: their
// finalizers, their owners, and where they are placed.
func SameButForPlace(before, after *unstructured.Unstructured) bool {
	essence := func(u *unstructured.Unstructured) []any {
		return []any{
			content(u.Object), usersKeys(kinds.Kind{}, u.GetLabels()), usersKeys(kinds.Kind{}, u.GetAnnotations()), annotation(u, api.AnnotationIdentity),
		}
	}
	return reflect.DeepEqual(essence(before), essence(after))
}
