package translate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// EphemeralPatch returns the strategic merge patch that adds containers to a Pod. It refuses one that names a Secret or
// ConfigMap of the agent's, and so could read the token of another ServiceAccount.
func EphemeralPatch(added []corev1.EphemeralContainer) (map[string]any, error) {
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.PodSpec{EphemeralContainers: added})
	if err != nil || len(added) == 0 {
		return nil, err
	}
	patch := map[string]any{"spec": map[string]any{"ephemeralContainers": spec["ephemeralContainers"]}}
	for _, ref := range EphemeralReferences(patch) {
		if api.Reserved(ref.Name) {
			return nil, fmt.Errorf("spec.ephemeralContainers: %s is the agent's own: name another", ref.Name)
		}
	}
	return patch, nil
}

// EphemeralReferences lists what the ephemeral containers of a Pod, or of such a patch, name.
func EphemeralReferences(pod map[string]any) []podspec.Reference {
	return podspec.References(map[string]any{"containers": field.Path("spec.ephemeralContainers").Get(pod)})
}

// Resized returns an original Pod with the sizes that a strategic merge patch gives it, and with no other change.
func Resized(original *unstructured.Unstructured, patch map[string]any) (*unstructured.Unstructured, error) {
	patched, err := strategicpatch.StrategicMergeMapPatch(original.DeepCopy().Object, runtime.DeepCopyJSON(patch), corev1.Pod{})
	if err != nil {
		return nil, err
	}
	resized := original.DeepCopy()
	for _, path := range []field.Path{
		"spec.resources", "spec.containers[*].resources", "spec.containers[*].resizePolicy", "spec.initContainers[*].resources", "spec.initContainers[*].resizePolicy",
	} {
		path.VisitBoth(resized.Object, patched, func(parent, source map[string]any, key string) {
			if parent[key] = source[key]; source[key] == nil {
				delete(parent, key)
			}
		})
	}
	return resized, nil
}
