package defaults

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// CompleteApplied returns the body of a server-side apply with each of its values as it would be stored. It adds no field outside
// a list, so the applier owns no more than it did. old is nil if there is no such object.
//
// kcp takes a keyed list as one value. Without this, an unchanged list would differ from the stored one by its defaults, and the
// apply would conflict with every other manager of the list.
func CompleteApplied(body, old *unstructured.Unstructured) *unstructured.Unstructured {
	whole := body.DeepCopy()
	if old != nil {
		if podSpec := kinds[body.GroupVersionKind()].podSpec; podSpec != "" {
			keepPullPolicies(podSpec+".containers[*].imagePullPolicy", whole.Object, old.Object)
			keepPullPolicies(podSpec+".initContainers[*].imagePullPolicy", whole.Object, old.Object)
		}
		whole.Object = overlaid(old.Object, whole.Object)
	}
	applied := valuesFrom(Complete(Write{Object: whole, Old: old}).Object, body.Object)
	applied["metadata"] = body.Object["metadata"]
	return &unstructured.Unstructured{Object: applied}
}

// keepPullPolicies lets a container keep the policy that it got for its first image. In a cluster nobody owns a default, so an
// apply that changes the image leaves it.
func keepPullPolicies(policies field.Path, object, old map[string]any) {
	policies.VisitBoth(object, old, func(container, before map[string]any, key string) {
		policy := corev1.PullPolicy(field.Path(key).Text(before))
		if container[key] == nil && policy != "" && (container["image"] == nil || policy == pullPolicy(field.Path("image").Text(before))) {
			container[key] = before[key]
		}
	})
}

// overlaid returns an object with the fields of another laid over it.
func overlaid(under, over map[string]any) map[string]any {
	result := maps.Clone(under)
	for key, value := range over {
		below, wasMap := under[key].(map[string]any)
		if above, isMap := value.(map[string]any); isMap && wasMap {
			value = overlaid(below, above)
		}
		result[key] = value
	}
	return result
}

// valuesFrom returns the fields that are named, with the values that a source has for them.
func valuesFrom(source, named map[string]any) map[string]any {
	result := maps.Clone(named)
	for key, value := range named {
		inner, _ := source[key].(map[string]any)
		switch fields, isMap := value.(map[string]any); {
		case isMap:
			result[key] = valuesFrom(inner, fields)
		case value != nil && source[key] != nil:
			result[key] = source[key]
		}
	}
	return result
}
