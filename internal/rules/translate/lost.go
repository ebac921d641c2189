package translate

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// ReasonClusterLost is the reason on the mirror of a Pod whose cluster's agent no longer reports.
const ReasonClusterLost = "ClusterLost"

// LostStatus returns the status for the mirror of a Pod in a lost cluster, or nil if the mirror needs none. Like a Pod on a lost
// node, it is not ready, so that kubectl and controllers pick another.
func LostStatus(mirror *unstructured.Unstructured, cluster string, now time.Time) map[string]any {
	shown := statusOf(mirror)
	if shown == nil || shown["reason"] == ReasonClusterLost || Finished(mirror) {
		return nil
	}
	status := runtime.DeepCopyJSON(shown)
	status["phase"], status["reason"] = "Unknown", ReasonClusterLost
	status["message"] = "The agent of the cluster " + cluster + " does not report, so it is not known whether this Pod runs."
	markUnready(status, ReasonClusterLost, now)
	for _, container := range field.Path("containerStatuses").Maps(status) {
		container["ready"] = false
	}
	return status
}

// markUnready changes the conditions in a Pod's status.
func markUnready(status map[string]any, reason string, now time.Time) {
	for _, c := range conditions.Maps(status) {
		if (c["type"] == "Ready" || c["type"] == "ContainersReady") && c["status"] != "False" {
			c["status"], c["reason"], c["lastTransitionTime"] = "False", reason, now.UTC().Format(time.RFC3339)
		}
	}
}
