package report

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// listedAtMost is the number of objects in a list of the status.
const listedAtMost = 100

// Draft is the next status of the SyncTarget, while the features fill it in.
type Draft struct {
	api.SyncTargetStatus
	// Target is the SyncTarget as it is now, with its present status.
	Target *api.SyncTarget
	// Unreadable says why the agent may not see all that the two servers have.
	Unreadable error
	// Left is what a drain still has to remove.
	Left Left
	// Held says that a feature is holding something back, and has logged why.
	Held bool
	// RoomMatters says that a change of the room must not wait for the next heartbeat.
	RoomMatters bool
	// HeartbeatAfter is a time after which other agents are waiting for a heartbeat.
	HeartbeatAfter time.Time
}

// AddCondition adds one to the status. Its time is set for it.
func (d *Draft) AddCondition(c metav1.Condition) { d.Conditions = append(d.Conditions, c) }

// finish adds the conditions that sum the features' parts up. unserved says that the cluster lacks a resource which the settings name.
func (d *Draft) finish(unserved error) {
	ready := Readiness(cmp.Or(d.Unreadable, unserved))
	if ready.Status == metav1.ConditionTrue && d.Target.Spec.Paused {
		ready.Reason, ready.Message = "Paused", "Only tokens and status move."
	}
	d.Conditions = slices.Insert(d.Conditions, 0, ready)
	if d.Target.Spec.Draining || d.Target.Spec.Removing {
		d.AddCondition(d.drained())
	}
	d.Failing, d.Failures = len(d.Failures), d.Failures[:min(len(d.Failures), listedAtMost)]
	if d.Placement != nil {
		d.Placement.Pinned = d.Placement.Pinned[:min(len(d.Placement.Pinned), listedAtMost)]
	}
	slices.SortFunc(d.Resources, func(a, b api.ResourceStatus) int { return cmp.Compare(a.Name, b.Name) })
}

// keepTimes gives each condition that is as it was its earlier time, and the others the present time.
func (d *Draft) keepTimes(before api.SyncTargetStatus) {
	d.LastHeartbeatTime = before.LastHeartbeatTime
	setTimes(d.Conditions, before.Conditions)
	for _, r := range d.Resources {
		var earlier []metav1.Condition
		if i := slices.IndexFunc(before.Resources, func(old api.ResourceStatus) bool { return old.Name == r.Name }); i >= 0 {
			earlier = before.Resources[i].Conditions
		}
		setTimes(r.Conditions, earlier)
	}
}

func setTimes(conditions, before []metav1.Condition) {
	for i, c := range conditions {
		conditions[i].LastTransitionTime = metav1.Now()
		if old := meta.FindStatusCondition(before, c.Type); old != nil && old.Status == c.Status {
			conditions[i].LastTransitionTime = old.LastTransitionTime
		}
	}
}

// Readiness returns the Ready condition of the SyncTarget, or of one of its resources. err says why that does not sync.
func Readiness(err error) metav1.Condition {
	ready := metav1.Condition{Type: api.ConditionReady, Status: metav1.ConditionFalse}
	switch {
	case err == nil:
		ready.Status, ready.Reason = metav1.ConditionTrue, "Syncing"
	case errors.Is(err, watch.ErrNotListed):
		ready.Reason = api.ReasonStarting
	default:
		ready.Reason, ready.Message = "NotSyncing", err.Error()
	}
	return ready
}
