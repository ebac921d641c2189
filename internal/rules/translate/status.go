package translate

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
)

const observedGeneration = "observedGeneration"

var conditions = field.Path("conditions")

// Status returns the copy's status as the original should show it. statusCounts says that the cluster has
// no status subresource for the kind, so that writing a status raises the copy's generation by itself.
func Status(original, copied *unstructured.Unstructured, statusCounts bool) map[string]any {
	g := generations{current: copied.GetGeneration(), upstream: UpstreamGeneration(copied)}
	if statusCounts {
		g.current--
	}
	return g.status(original, copied)
}

func (g generations) status(upstream, local *unstructured.Unstructured) map[string]any {
	status, _ := withoutNulls(local.Object["status"]).(map[string]any)
	hideHostsContainer(status, "initContainerStatuses")
	shown := statusOf(upstream)
	g.convert(status, shown)
	for _, condition := range conditions.Maps(status) {
		g.convert(condition, conditionOf(shown, condition["type"]))
	}
	return status
}

// withoutNulls returns a deep copy. Upstream would prune the nulls, and then never equal the cluster.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, v := range value {
			if v != nil {
				copied[key] = withoutNulls(v)
			}
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, v := range value {
			copied[i] = withoutNulls(v)
		}
		return copied
	}
	return value
}

func statusOf(obj *unstructured.Unstructured) map[string]any {
	status, _ := obj.Object["status"].(map[string]any)
	return status
}

func conditionOf(status map[string]any, conditionType any) map[string]any {
	name, _ := conditionType.(string)
	for _, condition := range conditions.Maps(status) {
		if condition["type"] == name {
			return condition
		}
	}
	return nil
}

// generations pairs the copy's generation with the original's that it shows.
type generations struct{ current, upstream int64 }

// convert puts an observedGeneration in upstream's terms. While the cluster's controller is behind, it has
// seen what the original shows already, and never the present generation unless that was shown before.
func (g generations) convert(status, shown map[string]any) {
	observed, ok := generationIn(status)
	if !ok {
		return
	}
	converted := g.upstream
	if observed < g.current {
		before, _ := generationIn(shown)
		converted = min(before, g.upstream)
	}
	switch _, isText := status[observedGeneration].(string); {
	case converted == 0:
		delete(status, observedGeneration)
	case isText: // as in an Argo Rollout
		status[observedGeneration] = strconv.FormatInt(converted, 10)
	default:
		status[observedGeneration] = converted
	}
}

func generationIn(status map[string]any) (int64, bool) {
	if text, ok := status[observedGeneration].(string); ok {
		generation, err := strconv.ParseInt(text, 10, 64)
		return generation, err == nil
	}
	generation, ok := status[observedGeneration].(int64)
	return generation, ok
}

// RolledOut reports whether a copy has finished rolling out, as far as the usual status fields tell.
func RolledOut(copied *unstructured.Unstructured) bool {
	status := statusOf(copied)
	count := func(name string) int64 { n, _ := status[name].(int64); return n }
	observed, reported := generationIn(status)
	if reported && observed < copied.GetGeneration() {
		return false
	}
	return count("updatedReplicas") >= count("replicas") && count("readyReplicas") >= count("replicas") &&
		count("updatedNumberScheduled") >= count("desiredNumberScheduled") &&
		count("unavailableReplicas") == 0 && count("numberUnavailable") == 0
}

// UpstreamGeneration returns the generation of the original that a copy shows, or zero.
func UpstreamGeneration(copied *unstructured.Unstructured) int64 {
	generation, _ := strconv.ParseInt(annotation(copied, api.AnnotationUpstreamGeneration), 10, 64)
	return generation
}

// ShowsPods reports whether an object's status counts any, as far as the usual fields tell.
func ShowsPods(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc([]string{"replicas", "active", "currentNumberScheduled"}, func(name string) bool {
		count, _ := statusOf(obj)[name].(int64)
		return count > 0
	})
}
