package translate

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/decode"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Only the workspace has all of a namespace's Secrets, ConfigMaps and quotas. kcp enforces a limit on them if it is spelt
// count/secrets, and ignores one that is spelt secrets. So the agent gives a quota the first beside the second.

var countedUpstream = []string{kinds.Secrets, kinds.ConfigMaps, kinds.ResourceQuotas}

func countPath(name string) field.Path { return field.Path("spec.hard.count/" + name) }

func countAt(path field.Path, obj map[string]any) (count int64, set bool) {
	quantity, err := decode.Quantity(path.Text(obj))
	return quantity.Value(), err == nil
}

func countText(count int64) string { return resource.NewQuantity(count, resource.DecimalSI).String() }

// addsCount reports whether the limit that kcp enforces on a resource is the agent's.
func addsCount(quota *unstructured.Unstructured, name string) bool {
	return allocatedOf(quota).has(countPath(name), countPath(name).Get(quota.Object))
}

// LeavesRoomForAnchors reports whether a quota's limit on Secrets allows for those of the agents. They must then be made, or a user could take the room.
func LeavesRoomForAnchors(quota *unstructured.Unstructured) bool {
	return addsCount(quota, kinds.Secrets)
}

// WithCounts returns a quota with the limits that kcp enforces, or nil if it has them. anchors is the number of Secrets that the agents
// keep in the namespace, which take none of the user's room. A limit that the user has spelt in kcp's way stays as it is.
func WithCounts(quota *unstructured.Unstructured, anchors int) *unstructured.Unstructured {
	counted, record := quota.DeepCopy(), allocated{}
	for _, name := range countedUpstream {
		path := countPath(name)
		if path.Get(quota.Object) != nil && !addsCount(quota, name) {
			continue
		}
		path.Remove(counted.Object)
		if limit, set := countAt(field.Path("spec.hard."+name), quota.Object); set {
			if name == kinds.Secrets {
				limit += int64(anchors)
			}
			record[path] = []any{countText(limit)}
			path.Visit(counted.Object, func(hard map[string]any, key string) { hard[key] = countText(limit) })
		}
	}
	if reflect.DeepEqual(counted.Object, quota.Object) {
		return nil
	}
	if unstructured.RemoveNestedField(counted.Object, "metadata", "annotations", api.AnnotationAllocated); len(record) > 0 {
		_ = unstructured.SetNestedField(counted.Object, record.String(), "metadata", "annotations", api.AnnotationAllocated) // Annotations are a map.
	}
	return counted
}

// ShowCounts puts kcp's figures into a quota's status under the names that the user has limited.
func ShowCounts(quota *unstructured.Unstructured, status map[string]any) {
	for _, name := range countedUpstream {
		limit, limited := countAt(field.Path("hard."+name), status)
		enforced, _ := countAt(field.Path("hard.count/"+name), status)
		used, known := countAt(field.Path("used.count/"+name), status)
		if !limited || !known {
			continue
		}
		if name == kinds.Secrets && LeavesRoomForAnchors(quota) {
			used = max(used-max(enforced-limit, 0), 0)
		}
		_ = unstructured.SetNestedField(status, countText(used), "used", name) // It has just been read.
	}
}
