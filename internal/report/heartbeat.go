package report

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/version"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// These let changes that come together be reported together.
const (
	gatherTime = 500 * time.Millisecond
	roomTime   = 2 * time.Second
)

// Status writes the SyncTarget's status when it changes, and as a heartbeat. Its queue has one key.
type Status struct {
	// Heard is told when each heartbeat that kcp has taken was sent.
	Heard watch.Listeners[time.Time]

	queue       *queue.Queue[struct{}, struct{}]
	views       *workspace.Views
	reporter    *Reporter
	writeTarget TargetWriter
	parts       []func(*Draft)
	// written is nil until the first write.
	written *api.SyncTargetStatus
}

func newStatus(views *workspace.Views, r *Reporter, writeTarget TargetWriter) *Status {
	s := &Status{views: views, reporter: r, writeTarget: writeTarget}
	s.queue = PeriodicQueue(r, s.Reconcile)
	return s
}

// AddPart has a function fill in a feature's part of each status. A feature calls it in its Setup.
func (s *Status) AddPart(fill func(*Draft)) { s.parts = append(s.parts, fill) }

// Changed says that some part may have changed.
func (s *Status) Changed() { s.queue.AddAfter(struct{}{}, gatherTime) }

// AmountChanged is Changed for an amount that changes all the time, such as the free room, and is written less often.
func (s *Status) AmountChanged() { s.queue.AddAfter(struct{}{}, roomTime) }

// targetChanged corrects the report of an earlier agent's stop, which can arrive late.
func (s *Status) targetChanged(watch.Change) {
	if s.views.Target.Get().Status.Stopped() {
		s.Changed()
	}
}

func (s *Status) draft() *Draft {
	target, health := s.views.Target, s.views.Health
	faults := health.Faults()
	d := &Draft{Target: &target.Get().SyncTarget, Unreadable: cmp.Or(faults...), SyncTargetStatus: api.SyncTargetStatus{
		ClusterID: target.ClusterID, Origin: s.views.Translator.Origin, AgentVersion: version.String(), Failures: s.reporter.Failures.List(),
		Home: target.Get().Home,
	}}
	for _, fill := range s.parts {
		fill(d)
	}
	if condition, missing := permitted(target.Name, append(faults, s.reporter.rights.list()...)); missing {
		d.AddCondition(condition)
		d.Held = true
	}
	d.finish(s.views.Resources.Wanted().Err())
	return d
}

// Reconcile writes the status if that is due.
func (s *Status) Reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	d, before := s.draft(), s.written
	if before == nil || d.Target.Status.Stopped() {
		before = &d.Target.Status
	}
	d.keepTimes(*before)
	status := d.SyncTargetStatus
	if s.written == nil && takingOver(*before, status, time.Now()) {
		turn.After(gatherTime)
		return nil
	}
	if meta.IsStatusConditionFalse(status.Conditions, api.ConditionDrained) {
		turn.After(gatherTime)
	}
	if rest := time.Until(nextHeartbeat(before.LastHeartbeatTime.Time, d.HeartbeatAfter)); s.written != nil && rest > 0 && same(status, *before, d.RoomMatters) {
		turn.After(rest)
		return nil
	}
	status.LastHeartbeatTime = metav1.Now()
	if err := s.write(ctx, status); connect.Denied(err) || apierrors.IsInvalid(err) {
		s.views.Target.End(err)
		return nil
	} else if err != nil {
		return err
	}
	s.written = &status
	s.Heard.Notify(status.LastHeartbeatTime.Time)
	if d.Unreadable == nil && !d.Held {
		s.reporter.Notices.Clear()
	}
	turn.After(max(time.Until(nextHeartbeat(status.LastHeartbeatTime.Time, d.HeartbeatAfter)), gatherTime))
	return nil
}

func (s *Status) write(ctx context.Context, status api.SyncTargetStatus) error {
	ctx, cancel := context.WithTimeout(ctx, api.HeartbeatInterval)
	defer cancel()
	targets := s.views.Target.Client
	return targets.Server.Excuse(ctx, s.writeTarget(ctx, func(t *workspace.SyncTarget) error {
		_, err := targets.SetStatus(ctx, t.Cached, status, apply.StatusOptions{Subresource: true, Shared: true})
		return err
	}))
}

// nextHeartbeat comes early if other agents are waiting for one after a time that is later than the last. They see whole seconds.
func nextHeartbeat(last, awaitedAfter time.Time) time.Time {
	next, wanted := last.Add(api.HeartbeatInterval-gatherTime), awaitedAfter.Add(time.Second)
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
