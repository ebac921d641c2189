// Package sweep says when an orphan's time is over. It deletes nothing: the orphan's own controller decides once
// more, and does that.
package sweep

import (
	"context"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// gatherTime lets orphans that appear together be counted together.
	gatherTime = time.Second
	retryTime  = 10 * time.Second
)

// Controller is that of one workspace. Its queue has one key.
type Controller struct {
	*queue.Queue[struct{}, struct{}]
	orphans *Orphans
	target  *workspace.Target
	health  *workspace.Health
	wake    func(workspace.Ref)
	notices *notice.Board
	busy    func() bool
	grace   time.Duration
	limit   int
}

// Setup returns the Controller that times a workspace's orphans. wake queues an object for its own controller, and busy reports
// whether more orphans may be on their way into the count.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, orphans *Orphans, wake func(workspace.Ref), busy func() bool) *Controller {
	c := &Controller{
		orphans: orphans, target: views.Target, health: views.Health, wake: wake, notices: reporter.Notices,
		busy: busy, grace: views.Options.OrphanGrace.Duration, limit: views.Options.OrphanLimit,
	}
	c.Queue = report.ChoreQueue(reporter, 1, c.Reconcile)
	orphans.Changes.Add(ctx, watch.Call[workspace.Ref](c.trigger, reporter.Status.Changed))
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](c.trigger))
	views.Health.OnChange(ctx, watch.Call[error](c.trigger))
	reporter.Status.AddPart(c.fillStatus)
	return c
}

func (c *Controller) fillStatus(d *report.Draft) {
	held := metav1.Condition{Type: api.ConditionOrphansHeld, Status: metav1.ConditionFalse, Reason: "NoOrphans"}
	d.Left.Orphans = c.orphans.Count()
	if brake := c.Brake(); brake != nil {
		held.Status, held.Reason, held.Message = metav1.ConditionTrue, "BrakeHolds", brake.Error()
		d.Held = true
	} else if d.Left.Orphans > 0 {
		held.Reason, held.Message = "InGrace", fmt.Sprintf("%d copies have no original, and go after %s.", d.Left.Orphans, c.grace)
	}
	d.AddCondition(held)
}

// trigger has it look again soon.
func (c *Controller) trigger() { c.AddAfter(struct{}{}, gatherTime) }

// Brake says why no orphan may go, or returns nil.
func (c *Controller) Brake() error {
	released, _ := strconv.Atoi(c.target.Get().Annotations[api.AnnotationReleaseOrphans])
	return plan.Brake(plan.SweepFacts{Target: c.target.Name, Orphans: c.orphans.Count(), Limit: c.limit, Released: released, Unreadable: c.health.Err()})
}

// Reconcile makes the orphans due whose grace is over, unless the brake holds.
func (c *Controller) Reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	orphans, target := c.orphans.All(), c.target.Get()
	if len(orphans) == 0 && target.Annotations[api.AnnotationReleaseOrphans] == "" {
		return nil
	}
	if c.busy() {
		turn.After(gatherTime)
		return nil
	}
	if err := c.Brake(); err != nil {
		c.notices.Post(err)
		turn.After(retryTime)
		return nil
	}
	if c.orphans.Count() == 0 && c.health.Err() == nil {
		// A release is used up, so that it does not cover the next accident.
		_, err := c.target.Client.Annotate(ctx, target.Cached, api.AnnotationReleaseOrphans, "")
		return err
	}
	for ref, since := range orphans {
		if rest := c.grace - time.Since(since); rest > 0 {
			turn.After(rest)
			continue
		}
		c.orphans.MakeDue(ref)
		c.wake(ref)
		turn.After(retryTime)
	}
	return nil
}
