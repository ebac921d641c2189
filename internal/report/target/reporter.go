package target

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// These let changes that come together be reported together.
const (
	gatherTime = 500 * time.Millisecond
	roomTime   = 2 * time.Second
)

// Reporter writes the SyncTarget's status when it changes, and as a heartbeat. Its queue has one key.
type Reporter struct {
	*queue.Queue[struct{}, struct{}]
	// WriteTarget calls its function with the state of the SyncTarget over which a status may go. A feature may replace it before Start.
	WriteTarget func(context.Context, func(*workspace.SyncTarget) error) error
	// Quota, if a feature sets it before Start, returns the workspace's budget and its use.
	Quota func() *corev1.ResourceQuotaStatus

	target  *workspace.Target
	observe func() Facts
	notices *notice.Board
	end     func(error)
	heard   func(time.Time)
	// written is nil until the first write.
	written *api.SyncTargetStatus
}

// NewReporter returns one that asks observe for the facts.
func NewReporter(w *workspace.Workspace, observe func() Facts) *Reporter {
	r := &Reporter{target: w.Target, observe: observe, notices: w.Notices, end: w.End, heard: w.Heard}
	r.WriteTarget = func(_ context.Context, write func(*workspace.SyncTarget) error) error { return write(w.Target.Get()) }
	r.Queue = workspace.ChoreQueue(w, 1, r.Reconcile)
	return r
}

// Trigger has it look again soon.
func (r *Reporter) Trigger() { r.AddAfter(struct{}{}, gatherTime) }

// RoomChanged has it look again, though not as soon.
func (r *Reporter) RoomChanged() { r.AddAfter(struct{}{}, roomTime) }

// TargetChanged is told of each change to the SyncTarget, on which an earlier agent may report its stop late, or a restore may end.
func (r *Reporter) TargetChanged(watch.Change) {
	if t := r.target.Get(); t.Status.Stopped() || t.RestorePending() != meta.IsStatusConditionTrue(t.Status.Conditions, api.ConditionRestored) {
		r.Trigger()
	}
}

// Reconcile writes the status if that is due.
func (r *Reporter) Reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	facts, before := r.observe(), r.written
	if r.Quota != nil {
		facts.Quota = r.Quota()
	}
	if shown := &r.target.Get().Status; before == nil || shown.Stopped() {
		before = shown
	}
	status := Status(facts, *before)
	if r.written == nil && takingOver(*before, status, time.Now()) {
		turn.After(gatherTime)
		return nil
	}
	if facts.Spec.Draining && !meta.IsStatusConditionTrue(status.Conditions, api.ConditionDrained) {
		turn.After(gatherTime)
	}
	if rest := time.Until(nextHeartbeat(before.LastHeartbeatTime.Time, facts.RestoreFound)); r.written != nil && rest > 0 && same(status, *before, facts.Chosen) {
		turn.After(rest)
		return nil
	}
	status.LastHeartbeatTime = metav1.Now()
	ctx, cancel := context.WithTimeout(ctx, api.HeartbeatInterval)
	defer cancel()
	err := r.WriteTarget(ctx, func(t *workspace.SyncTarget) error {
		_, err := r.target.Client.SetStatus(ctx, t.Cached, status, apply.StatusOptions{Subresource: true, Shared: true})
		return err
	})
	if err = r.target.Client.Server.Excuse(ctx, err); connect.Denied(err) || apierrors.IsInvalid(err) {
		r.end(err)
		return nil
	} else if err != nil {
		return err
	}
	r.heard(status.LastHeartbeatTime.Time)
	denied := slices.ContainsFunc(facts.Resources, func(r Resource) bool { return r.Denied != nil })
	if r.written = &status; facts.Unreadable == nil && facts.Brake == nil && !denied {
		r.notices.Clear()
	}
	turn.After(max(time.Until(nextHeartbeat(status.LastHeartbeatTime.Time, facts.RestoreFound)), gatherTime))
	return nil
}

// nextHeartbeat comes early when a restore of kcp has been found since the last, since other agents wait for it. They see whole seconds.
func nextHeartbeat(last, restoreFound time.Time) time.Time {
	next, wanted := last.Add(api.HeartbeatInterval-gatherTime), restoreFound.Add(time.Second)
	if last.Before(wanted) && wanted.Before(next) {
		return wanted
	}
	return next
}

// same leaves the room to the next heartbeat, unless Placements go by it.
func same(a, b api.SyncTargetStatus, withRoom bool) bool {
	if !withRoom {
		a.Room = b.Room
	}
	return equality.Semantic.DeepEqual(a, b)
}

// takingOver reports whether an agent that is starting should let its predecessor's Ready stand, so that a handover
// does not show as an outage. It may miss one heartbeat for that.
func takingOver(before, status api.SyncTargetStatus, now time.Time) bool {
	return status.ReadyReason() == api.ReasonStarting && meta.IsStatusConditionTrue(before.Conditions, api.ConditionReady) &&
		now.Sub(before.LastHeartbeatTime.Time) < 2*api.HeartbeatInterval
}
