package translate

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// ReasonStopped is the reason on a run-once object whose copy went before it had finished.
const ReasonStopped = "StoppedInCluster"

// Started reports whether a run-once original has had a copy, in any cluster.
func Started(original *unstructured.Unstructured) bool {
	return annotation(original, api.AnnotationStarted) == string(original.GetUID()) || Finished(original)
}

// Finished reports whether a run-once object shows an outcome.
func Finished(obj *unstructured.Unstructured) bool {
	status := statusOf(obj)
	return status["phase"] == "Succeeded" || status["phase"] == "Failed" || finalCondition(status) != nil
}

// finalCondition knows the conventions of Jobs and, with Succeeded set to False, of Tekton and Knative.
func finalCondition(status map[string]any) map[string]any {
	for _, c := range conditions.Maps(status) {
		switch name, state := c["type"], c["status"]; {
		case (name == "Complete" || name == "Completed" || name == "Failed") && state == "True",
			name == "Succeeded" && (state == "True" || state == "False"):
			return c
		}
	}
	return nil
}

// Expiry returns the time at which a finished original is to be deleted, if it has a time to live.
func Expiry(kind kinds.Kind, original *unstructured.Unstructured) (time.Time, bool) {
	if kind.TTL == "" {
		return time.Time{}, false
	}
	seconds, set := kind.TTL.Get(original.Object).(int64)
	finished, err := time.Parse(time.RFC3339, field.Path("lastTransitionTime").Text(finalCondition(statusOf(original))))
	return finished.Add(time.Duration(seconds) * time.Second), set && err == nil
}

// Stopping reports whether a copy that is being deleted may still have processes.
func Stopping(copied *unstructured.Unstructured) bool {
	grace := copied.GetDeletionGracePeriodSeconds()
	return grace != nil && *grace > 0 || slices.Contains(copied.GetFinalizers(), metav1.FinalizerDeleteDependents)
}

// kubeletLag bounds the time from a stopped Pod's end to the kubelet's last deletion of it, which overwrites
// the time of the first. An end that recent may have been caused by the deletion, and so counts as such.
const kubeletLag = 2 * time.Minute

// FinishedByItself reports whether a copy that is being deleted has an outcome that the deletion did not
// cause. A Pod whose program leaves in good order on SIGTERM shows Succeeded, its work undone.
func FinishedByItself(kind kinds.Kind, copied *unstructured.Unstructured) bool {
	if !kind.IsPod || !Finished(copied) {
		return Finished(copied)
	}
	deleted := copied.GetDeletionTimestamp().Add(-kubeletLag)
	if grace := copied.GetDeletionGracePeriodSeconds(); grace != nil && *grace > 0 {
		deleted = copied.GetDeletionTimestamp().Add(-time.Duration(*grace) * time.Second)
	}
	ends := field.Path("status.containerStatuses[*].state.terminated.finishedAt").Values(copied.Object)
	return !slices.ContainsFunc(ends, func(value any) bool {
		text, _ := value.(string)
		end, err := time.Parse(time.RFC3339, text)
		return err == nil && !end.Before(deleted)
	})
}

// Stopped returns a status changed to say that the object failed, because its copy went.
func Stopped(kind kinds.Kind, last map[string]any, message string, now time.Time) map[string]any {
	status := map[string]any{}
	if last != nil {
		status = runtime.DeepCopyJSON(last)
	}
	at := now.UTC().Format(time.RFC3339)
	if kind.IsPod {
		status["phase"], status["reason"], status["message"] = "Failed", ReasonStopped, message
		markUnready(status, ReasonStopped, now)
		return status
	}
	for _, running := range []string{"active", "ready", "terminating"} {
		if _, isCount := status[running].(int64); isCount {
			delete(status, running)
		}
	}
	if c := conditionOf(status, "Succeeded"); c != nil {
		c["status"], c["reason"], c["message"], c["lastTransitionTime"] = "False", ReasonStopped, message, at
		return status
	}
	list, _ := status["conditions"].([]any)
	list = slices.DeleteFunc(list, func(item any) bool {
		c, _ := item.(map[string]any)
		return c["type"] == "Failed"
	})
	status["conditions"] = append(list, map[string]any{
		"type": "Failed", "status": "True", "reason": ReasonStopped, "message": message, "lastTransitionTime": at,
	})
	return status
}
