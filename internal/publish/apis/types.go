package apis

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// TypeChecks keeps the admission policies that stand in for the parts of a schema which a CRD leaves out. No resource waits
// for its policy. The keys are the names of resources.
type TypeChecks struct {
	*queue.Queue[string, struct{}]
	publisher *publish.Publisher
	wanted    func() resources.Set
	gaps      *workspace.Gaps
}

// NewTypeChecks returns one with an empty queue.
func NewTypeChecks(w *workspace.Workspace, publisher *publish.Publisher) *TypeChecks {
	c := &TypeChecks{publisher: publisher, wanted: w.Wanted, gaps: w.Gaps}
	c.Queue = workspace.ChoreQueue(w, 1, c.Reconcile)
	return c
}

// Reconcile looks again for as long as it lacks the right.
func (c *TypeChecks) Reconcile(ctx context.Context, name string, turn *queue.Turn[struct{}]) error {
	r, wanted := c.wanted().Get(name)
	if !wanted || r.Err != nil || r.Shown {
		return nil
	}
	err := c.publisher.CheckTypes(ctx, r.API)
	if connect.Unpermitted(err) {
		turn.After(recheck)
	}
	return c.gaps.Note("type checks", err)
}
