package translate

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// A shared field is one that both the user and a controller in the cluster may set, such as a Job's suspend.
// The later change wins. To tell which that is, a copy records the user's values as they were last applied.

type sharedValues map[field.Path][]any

func (c *Copy) sharedValues() sharedValues {
	values := sharedValues{}
	for _, path := range c.kind.Shared {
		if set := path.Values(c.Object.Object); len(set) > 0 {
			values[path] = set
		}
	}
	return values
}

func (c *Copy) recordShared() {
	if values := c.sharedValues(); len(values) > 0 {
		text, _ := json.Marshal(values) // The values came from JSON.
		c.annotate(api.AnnotationShared, string(text))
	}
}

// KeepMoved gives each shared field the value that it has in the cluster, unless the user has changed it since.
// It reports whether the copy sets any. Such a copy must be applied only over that version of the live one.
func (c *Copy) KeepMoved(live *unstructured.Unstructured) bool {
	now := c.sharedValues()
	var before sharedValues
	if utiljson.Unmarshal([]byte(annotation(live, api.AnnotationShared)), &before) != nil && StampOf(live) == c.stamp {
		before = now // The copy has no record, but nothing at all has changed upstream.
	}
	for path := range now {
		position := 0
		path.VisitBoth(c.Object.Object, live.Object, func(parent, liveParent map[string]any, key string) {
			if parent[key] == nil {
				return
			}
			if position < len(before[path]) && liveParent != nil {
				if parent[key] = latest(before[path][position], parent[key], liveParent[key]); parent[key] == nil {
					delete(parent, key)
				}
			}
			position++
		})
	}
	return len(now) > 0
}

// latest merges one field. A list of named items, such as scheduling gates, goes item by item: the user's stay
// unless the cluster has taken them out, and those that others have added stay theirs.
func latest(before, user, cluster any) any {
	if items, isList := user.([]any); isList && len(items) > 0 && nameOf(items[0]) != "" {
		kept := slices.DeleteFunc(slices.Clone(items), func(item any) bool { return hasItem(before, item) && !hasItem(cluster, item) })
		if len(kept) == 0 {
			return nil
		}
		return kept
	}
	if reflect.DeepEqual(before, user) {
		return runtime.DeepCopyJSONValue(cluster)
	}
	return user
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	return field.Path("name").Text(fields)
}

func hasItem(list, item any) bool {
	items, _ := list.([]any)
	return slices.ContainsFunc(items, func(other any) bool { return nameOf(other) == nameOf(item) })
}

// Guarded returns the part of the copy in which a change by anyone else is drift. That includes the record, so a
// copy that lacks it gets it before the user's next edit.
func (c *Copy) Guarded() map[string]any {
	if len(c.sharedValues()) == 0 {
		return c.Object.Object
	}
	guarded := runtime.DeepCopyJSON(c.Object.Object)
	for _, path := range c.kind.Shared {
		path.Prune(guarded)
	}
	return guarded
}

// Replicas is shared while an autoscaler or an owner in the cluster sets it.
const Replicas = field.Path("spec.replicas")

// KeepScale is for a copy with shared Replicas, after KeepMoved. The cluster's value stays if the live one has no record
// of the user's, or if the original's is only an echo of an earlier one of the cluster's.
func (c *Copy) KeepScale(live *unstructured.Unstructured, echo bool) {
	if echo || !strings.Contains(annotation(live, api.AnnotationShared), string(Replicas)) {
		Replicas.VisitBoth(c.Object.Object, live.Object, func(spec, liveSpec map[string]any, key string) {
			if liveSpec[key] != nil {
				spec[key] = liveSpec[key]
			}
		})
	}
}

// ShowScale returns the original with its copy's Replicas, or nil if it has those, or an edit that has yet to go down.
func ShowScale(original, copied *unstructured.Unstructured) *unstructured.Unstructured {
	count := Replicas.Get(copied.Object)
	if count == nil || count == Replicas.Get(original.Object) || UpstreamGeneration(copied) != original.GetGeneration() {
		return nil
	}
	shown := original.DeepCopy()
	_ = unstructured.SetNestedField(shown.Object, count, "spec", "replicas") // The copy's spec was made from this one.
	return shown
}
