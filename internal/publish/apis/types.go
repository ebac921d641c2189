package apis

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// TypeChecks keeps the admission policies that stand in for the parts of a schema which a CRD leaves out. No resource waits
// for its policy. The keys are the names of resources.
type TypeChecks struct {
	*queue.Queue[string, struct{}]
	publisher *publish.Publisher
	wanted    func() resources.Set
}

// NewTypeChecks returns one with an empty queue.
func NewTypeChecks(views *workspace.Views, reporter *report.Reporter, publisher *publish.Publisher) *TypeChecks {
	c := &TypeChecks{publisher: publisher, wanted: views.Resources.Wanted}
	c.Queue = report.ChoreQueue(reporter, 1, c.Reconcile)
	return c
}

// Reconcile keeps the policy of one resource.
func (c *TypeChecks) Reconcile(ctx context.Context, name string, _ *queue.Turn[struct{}]) error {
	r, wanted := c.wanted().Get(name)
	if !wanted || r.Err != nil || r.Shown {
		return nil
	}
	return c.publisher.CheckTypes(ctx, r.API)
}
