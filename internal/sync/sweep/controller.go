// Package sweep says when an orphan's time is over. It deletes nothing: the orphan's own controller decides once
// more, and does that.
package sweep

import (
	"context"
	"strconv"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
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
	orphans *workspace.Orphans
	target  *workspace.Target
	health  *workspace.Health
	needs   *workspace.Needs
	notices *notice.Board
	busy    func() bool
	grace   time.Duration
	limit   int
}

// New returns a Controller. busy reports whether more orphans may be on their way into the count.
func New(w *workspace.Workspace, busy func() bool) *Controller {
	c := &Controller{
		orphans: w.Orphans, target: w.Target, health: w.Health, needs: w.Needs, notices: w.Notices,
		busy: busy, grace: w.Options.OrphanGrace.Duration, limit: w.Options.OrphanLimit,
	}
	c.Queue = workspace.ChoreQueue(w, 1, c.Reconcile)
	return c
}

// Trigger has it look again soon.
func (c *Controller) Trigger() { c.AddAfter(struct{}{}, gatherTime) }

// Brake says why no orphan may go, or returns nil.
func (c *Controller) Brake() error {
	released, _ := strconv.Atoi(c.target.Get().Annotations[api.AnnotationReleaseOrphans])
	return plan.Brake(plan.SweepFacts{Target: c.target.Name, Orphans: c.orphans.Count(), Limit: c.limit, Released: released, Unreadable: c.health.Hidden()})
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
	if c.orphans.Count() == 0 && c.health.Hidden() == nil {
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
		c.needs.Wake(ref)
		turn.After(retryTime)
	}
	return nil
}
