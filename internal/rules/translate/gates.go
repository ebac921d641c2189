package translate

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

const gateTypes = field.Path("spec.readinessGates[*].conditionType")

// Gates are conditions of a Pod's readiness gates that were written upstream. A gate belongs to the side that writes its
// condition first, so a controller in the cluster keeps those that it serves.
type Gates []map[string]any

// HasGates reports whether an object is a Pod with readiness gates.
func HasGates(kind kinds.Kind, pod *unstructured.Unstructured) bool {
	return kind.IsPod && gateTypes.Get(pod.Object) != nil
}

func upstreamGates(pod *unstructured.Unstructured) []string {
	return strings.Fields(annotation(pod, api.AnnotationGates))
}

// PendingGates returns those that the Pod in the cluster has yet to get, or nil.
func PendingGates(kind kinds.Kind, upstream, pod *unstructured.Unstructured) (pending Gates) {
	if !HasGates(kind, pod) {
		return nil
	}
	for _, gate := range gateTypes.Values(pod.Object) {
		written, have := conditionOf(statusOf(upstream), gate), conditionOf(statusOf(pod), gate)
		name, _ := gate.(string)
		open := have == nil && !slices.Contains(kubeletConditions, corev1.PodConditionType(name)) || slices.Contains(upstreamGates(pod), name)
		if written != nil && open && slices.ContainsFunc(conditionWords, func(key string) bool { return field.Path(key).Text(written) != field.Path(key).Text(have) }) {
			pending = append(pending, written)
		}
	}
	return pending
}

var (
	conditionWords    = []string{"status", "reason", "message"}
	kubeletConditions = []corev1.PodConditionType{
		corev1.PodReady, corev1.ContainersReady, corev1.PodInitialized, corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.DisruptionTarget,
	}
)

// Patch returns the strategic merge patch of the status that gives them to a Pod.
func (g Gates) Patch(pod *unstructured.Unstructured) map[string]any {
	names := upstreamGates(pod)
	var list []any
	for _, gate := range g {
		// A null takes out the words of the earlier condition.
		condition := map[string]any{"reason": nil, "message": nil}
		maps.Copy(condition, gate)
		names, list = append(names, field.Path("type").Text(gate)), append(list, condition)
	}
	record := strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
	return map[string]any{
		"metadata": map[string]any{"uid": pod.GetUID(), "annotations": map[string]any{api.AnnotationGates: record}},
		"status":   map[string]any{"conditions": list},
	}
}

// Over returns a status with these conditions in place of its own of their types.
func (g Gates) Over(status map[string]any) map[string]any {
	var list []any
	for _, condition := range conditions.Maps(status) {
		if !slices.ContainsFunc(g, func(gate map[string]any) bool { return gate["type"] == condition["type"] }) {
			list = append(list, condition)
		}
	}
	for _, gate := range g {
		list = append(list, gate)
	}
	merged := map[string]any{}
	maps.Copy(merged, status)
	merged["conditions"] = list
	return merged
}
