package translate

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// A status can have writers on both sides, such as an ingress controller that runs in the workspace. The servers' records of field
// managers tell who has written a field. They do not tell that of each condition, since upstream's list is one value.

// StatusWriters says who has written to a status, besides the agent.
type StatusWriters struct {
	// Upstream names the fields that someone has written on the original or the mirror.
	Upstream []string
	// Cluster says that something has written on the object in the cluster, which otherwise has only the status that it was made with.
	Cluster bool
}

// KeepOwnStatus returns the cluster's status, with those parts of an upstream object's status that were written there and not in the cluster.
func KeepOwnStatus(upstream *unstructured.Unstructured, cluster map[string]any, writers StatusWriters) map[string]any {
	recorded := recordedConditions(upstream)
	if len(writers.Upstream) == 0 && len(recorded) == 0 {
		return cluster
	}
	shown, status := statusOf(upstream), map[string]any{}
	maps.Copy(status, cluster)
	for _, key := range writers.Upstream {
		// A controller leaves out a count that is zero.
		taken := writers.Cluster && (withoutZeros(cluster[key]) != nil || counted(key, shown[key]))
		if value, set := shown[key]; set && !taken {
			status[key] = value
		}
	}
	if sharesConditions(upstream, cluster, writers) {
		merged := mergeConditions(shown, cluster, recorded)
		if status[string(conditions)] = merged; len(merged) == 0 {
			delete(status, string(conditions))
		}
	}
	return status
}

// ConditionsRecord returns what an upstream object must record before it is given the cluster's status, or nothing if it has that.
// Without the record, a condition that the cluster withdraws would pass for one that was written upstream.
func ConditionsRecord(upstream *unstructured.Unstructured, cluster map[string]any, writers StatusWriters) string {
	if !sharesConditions(upstream, cluster, writers) {
		return ""
	}
	recorded := recordedConditions(upstream)
	all := slices.Clone(recorded)
	for _, condition := range conditions.Maps(cluster) {
		if name := conditionType(condition); name != "" && !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	if len(all) == len(recorded) {
		return ""
	}
	return strings.Join(all, ",")
}

func sharesConditions(upstream *unstructured.Unstructured, cluster map[string]any, writers StatusWriters) bool {
	return len(recordedConditions(upstream)) > 0 ||
		writers.Cluster && len(conditions.Maps(cluster)) > 0 && slices.Contains(writers.Upstream, string(conditions))
}

func recordedConditions(upstream *unstructured.Unstructured) []string {
	return strings.FieldsFunc(annotation(upstream, api.AnnotationConditions), func(r rune) bool { return r == ',' })
}

func conditionType(condition map[string]any) string { return field.Path("type").Text(condition) }

// mergeConditions keeps upstream's order, so that a controller which sorts the list has nothing to put right.
func mergeConditions(shown, cluster map[string]any, recorded []string) (merged []any) {
	for _, condition := range conditions.Maps(shown) {
		name := conditionType(condition)
		if present := conditionOf(cluster, name); present != nil {
			merged = append(merged, present)
		} else if name != "" && !slices.Contains(recorded, name) {
			merged = append(merged, condition)
		}
	}
	for _, condition := range conditions.Maps(cluster) {
		if conditionOf(shown, conditionType(condition)) == nil {
			merged = append(merged, condition)
		}
	}
	return merged
}
