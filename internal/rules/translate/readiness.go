package translate

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// DeadlineExceeded is the reason by which a Deployment says that its rollout has failed.
const DeadlineExceeded = "ProgressDeadlineExceeded"

const (
	progressing = "Progressing"
	addresses   = field.Path("loadBalancer.ingress")
)

// Readiness is how much of an object works, as far as the usual status fields tell. An object without Pods counts as one, which
// works if it has the condition Ready, or a load balancer's address.
type Readiness struct {
	Ready, Wanted int64
	// Failure is the message with which the object's controller has given up, and FailedAt when it did so.
	Failure  string
	FailedAt time.Time
}

func (r Readiness) String() string {
	if r.Failure != "" {
		return "has failed: " + r.Failure
	}
	return fmt.Sprintf("has %d of %d ready", r.Ready, r.Wanted)
}

// ReadinessOf reads an original or a copy.
func ReadinessOf(kind kinds.Kind, obj *unstructured.Unstructured) Readiness {
	status, r := statusOf(obj), Readiness{Wanted: 1}
	observed, reported := generationIn(status)
	replicas, scales := Replicas.Get(obj.Object).(int64)
	desired, onEachNode := status["desiredNumberScheduled"].(int64)
	switch ready := conditionOf(status, "Ready"); {
	case scales && len(kind.PodSpecs) > 0 && (ready == nil || status["readyReplicas"] != nil):
		r.Wanted = replicas
		r.Ready, _ = status["readyReplicas"].(int64)
	case onEachNode && reported:
		r.Wanted = desired
		r.Ready, _ = status["numberReady"].(int64)
	case ready["status"] == "True" || len(addresses.Maps(status)) > 0:
		r.Ready = 1
	}
	if c := conditionOf(status, progressing); c["reason"] == DeadlineExceeded && (!reported || observed >= obj.GetGeneration()) {
		r.Failure = field.Path("message").Text(c)
		r.FailedAt, _ = time.Parse(time.RFC3339, field.Path("lastUpdateTime").Text(c)) // Without one, it counts as old.
		if r.Failure == "" {
			r.Failure = DeadlineExceeded
		}
	}
	return r
}

// Unhealthy says why a copy is not yet known to work as it was last applied, or returns nothing. An address is no sign of health.
func Unhealthy(kind kinds.Kind, copied *unstructured.Unstructured) string {
	status, r := statusOf(copied), ReadinessOf(kind, copied)
	counted := len(kind.PodSpecs) > 0 && (Replicas.Get(copied.Object) != nil || status["desiredNumberScheduled"] != nil)
	switch ready := conditionOf(status, "Ready"); {
	case r.Failure != "" || counted && r.Ready < r.Wanted:
		return r.String()
	case ready != nil && ready["status"] != "True":
		return "is not ready: " + field.Path("message").Text(ready)
	}
	updated := withUpdated(status, copied)
	if !RolledOut(&unstructured.Unstructured{Object: map[string]any{"metadata": copied.Object["metadata"], "status": updated}}) {
		count, _ := updated["updatedReplicas"].(int64)
		nodes, _ := updated["updatedNumberScheduled"].(int64)
		return fmt.Sprintf("has yet to finish rolling out, with %d of %d updated", count+nodes, r.Wanted)
	}
	return ""
}

// ShowHalt makes a Deployment's summed status fail, if an edit of it is held back for good. kubectl and Helm then stop waiting.
// They believe a failure only in a status of the present generation.
func ShowHalt(original *unstructured.Unstructured, sum map[string]any, message string) {
	failed := conditionOf(sum, progressing)["status"] == "False"
	if observed, _ := generationIn(sum); original.GetKind() != "Deployment" || len(sum) == 0 || observed >= original.GetGeneration() && !failed {
		return
	}
	sum[observedGeneration] = original.GetGeneration()
	condition := conditionOf(sum, progressing)
	if condition == nil {
		list, _ := sum[string(conditions)].([]any)
		condition = map[string]any{"type": progressing}
		sum[string(conditions)] = append(list, condition)
	}
	condition["status"], condition["reason"], condition["message"] = "False", DeadlineExceeded, "The rollout is "+message
}

// WithOwnersFailure returns the status for the mirror of a workload's present revision. Helm 3 looks only at that one, so it must not
// pass for current while the workload has failed in another cluster.
func WithOwnersFailure(status map[string]any, owner *unstructured.Unstructured) map[string]any {
	if conditionOf(statusOf(owner), progressing)["reason"] == DeadlineExceeded {
		delete(status, observedGeneration)
	}
	return status
}
