package translate

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// An original that runs in several clusters has one status. Each cluster but one writes a report, and that one adds
// the reports to its own status.

// desiredKey holds the replicas that one cluster's copy asks for, where they are neither the original's nor a share. The value is
// text, so that no agent adds it up.
const desiredKey = "desired"

// NoteDesired adds that to a status which is about to be reported or summed.
func NoteDesired(status map[string]any, original, copied *unstructured.Unstructured) {
	if replicas, scales := Replicas.Get(copied.Object).(int64); scales && replicas != Replicas.Get(original.Object) && len(status) > 0 {
		status[desiredKey] = strconv.FormatInt(replicas, 10)
	}
}

func desiredBy(status map[string]any, original *unstructured.Unstructured) int64 {
	if replicas, err := strconv.ParseInt(field.Path(desiredKey).Text(status), 10, 64); err == nil {
		return replicas
	}
	replicas, _ := Replicas.Get(original.Object).(int64)
	return replicas
}

// ReadyIn reads the ready replicas from a report.
func ReadyIn(report string) int64 {
	var counts struct{ ReadyReplicas int64 }
	_ = json.Unmarshal([]byte(report), &counts) // A garbled one is as good as none.
	return counts.ReadyReplicas
}

// counted reports whether a field of a status is a number that adds up over clusters.
func counted(key string, value any) bool {
	_, whole := value.(int64)
	return whole && key != observedGeneration && key != "collisionCount"
}

// troubled reports whether a condition tells of a fault, which must show whichever cluster has it.
func troubled(condition map[string]any) bool {
	switch condition["type"] {
	case "Available", "Progressing", "Ready":
		return condition["status"] == "False"
	case "ReplicaFailure":
		return condition["status"] == "True"
	}
	return false
}

// Report returns the part of a status, as from Status, that a sum needs. It is empty if that has nothing to add up.
func Report(status map[string]any) string {
	report := maps.Clone(status)
	maps.DeleteFunc(report, func(key string, value any) bool {
		return !counted(key, value) && key != observedGeneration && key != desiredKey
	})
	if list := addresses.Get(status); len(addresses.Maps(status)) > 0 {
		report["loadBalancer"] = map[string]any{"ingress": list}
	}
	var troubles []any
	for _, condition := range conditions.Maps(status) {
		if troubled(condition) {
			troubles = append(troubles, condition)
		}
	}
	if troubles != nil {
		report[string(conditions)] = troubles
	}
	if len(report) == 0 {
		return ""
	}
	text, _ := json.Marshal(report) // The values came from JSON.
	return string(text)
}

// Sum returns a cluster's status with the reports of its peers added. each says that every cluster runs all replicas.
func Sum(original *unstructured.Unstructured, own map[string]any, peers []placement.Peer, reportOf func(cluster string) string, each bool) map[string]any {
	if len(own) == 0 {
		return own
	}
	sum, parts := runtime.DeepCopyJSON(own), []map[string]any{own}
	delete(sum, desiredKey)
	wanted, scales := Replicas.Get(original.Object).(int64)
	// Helm 4 and Flux take more than spec.replicas for Pods that have yet to stop, so under Each the other clusters' do not count.
	uncounted := desiredBy(own, original) - wanted
	for _, peer := range peers {
		var report map[string]any
		if peer.Alive {
			_ = utiljson.Unmarshal([]byte(reportOf(peer.Name)), &report) // A garbled one is as good as none.
		}
		parts = append(parts, report)
		if made, _ := report["replicas"].(int64); peer.Arriving {
			uncounted += made
		} else if report != nil {
			uncounted += desiredBy(report, original)
		}
		addReport(sum, report, peer)
	}
	if total, shown := sum["replicas"].(int64); each && scales && shown {
		sum["replicas"] = max(total-uncounted, 0)
	}
	if ownGeneration, reported := generationIn(own); reported {
		observed := ownGeneration
		for _, part := range parts {
			observed = min(observed, seenBy(part, original, each && scales))
		}
		if (generations{upstream: observed}).convert(sum, nil); observed == 0 && own[observedGeneration] == any(ownGeneration) {
			sum[observedGeneration] = observed // Helm 4 would take a status without one for current.
		}
	}
	return sum
}

func addReport(sum, report map[string]any, peer placement.Peer) {
	for key, value := range report {
		if so, _ := sum[key].(int64); counted(key, value) {
			sum[key] = so + value.(int64)
		}
	}
	for _, trouble := range conditions.Maps(report) {
		// While the old cluster serves, it is no fault that the new one has yet to.
		if !peer.Arriving || trouble["type"] != "Available" && trouble["type"] != "Ready" {
			showTrouble(sum, trouble, peer.Name)
		}
	}
	for _, address := range addresses.Maps(report) {
		if shown, _ := addresses.Get(sum).([]any); !slices.ContainsFunc(shown, func(a any) bool { return reflect.DeepEqual(a, address) }) {
			sum["loadBalancer"] = map[string]any{"ingress": append(shown, address)}
		}
	}
}

// seenBy returns the generation that one cluster counts as having observed. Where each runs all replicas, tools would take
// one cluster's for all, so there it must have finished or failed.
func seenBy(status map[string]any, original *unstructured.Unstructured, whole bool) int64 {
	observed, _ := generationIn(status)
	wanted := desiredBy(status, original)
	ready, _ := status["readyReplicas"].(int64)
	failed := conditionOf(status, "Progressing")["status"] == "False"
	done := ready >= wanted && RolledOut(&unstructured.Unstructured{Object: map[string]any{"status": withUpdated(status, original)}})
	if observed == 0 || whole && !done && !failed {
		shown, _ := generationIn(statusOf(original))
		return shown
	}
	return observed
}

// withUpdated counts all Pods as updated where the kind, or a partition, does not mean to update them all.
func withUpdated(status map[string]any, original *unstructured.Unstructured) map[string]any {
	if _, rolls, _ := unstructured.NestedMap(original.Object, "spec", "strategy"); rolls || status == nil {
		return status
	}
	partition, _, _ := unstructured.NestedInt64(original.Object, "spec", "updateStrategy", "rollingUpdate", "partition")
	if strategy, _, _ := unstructured.NestedString(original.Object, "spec", "updateStrategy", "type"); strategy == "RollingUpdate" && partition == 0 {
		return status
	}
	all := maps.Clone(status)
	all["updatedReplicas"] = all["replicas"]
	return all
}

func showTrouble(sum, trouble map[string]any, cluster string) {
	if shown := conditionOf(sum, trouble["type"]); shown != nil && troubled(shown) {
		return
	}
	message, _ := trouble["message"].(string)
	trouble["message"] = "Cluster " + cluster + ": " + message
	list, _ := sum[string(conditions)].([]any)
	if i := slices.IndexFunc(conditions.Maps(sum), func(c map[string]any) bool { return c["type"] == trouble["type"] }); i >= 0 {
		list[i] = trouble
	} else {
		sum[string(conditions)] = append(list, trouble)
	}
}

// WithSplitReady returns the status for the mirror of a split workload's present revision. Helm 3 waits for all replicas to
// be ready in that one, so it shows those of all clusters.
func WithSplitReady(status map[string]any, owner *unstructured.Unstructured) map[string]any {
	count := func(status map[string]any, key string) int64 { n, _ := status[key].(int64); return n }
	sum := statusOf(owner)
	ready := count(sum, "readyReplicas") - (count(sum, "replicas") - count(sum, "updatedReplicas"))
	if observed, _ := generationIn(sum); status != nil && observed == owner.GetGeneration() && ready > count(status, "readyReplicas") {
		status["readyReplicas"] = ready
	}
	return status
}
