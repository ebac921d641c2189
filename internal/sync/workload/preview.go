package workload

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// preview notes, during the pause after a restore, what the end of the pause would do to the copy.
func (c *Controller) preview(ctx context.Context, o *object) {
	action, target := "", c.observer.target
	if o.facts.Paused && target.Get().RestorePending() {
		action = c.pendingAction(ctx, o)
	}
	c.pending.Set(o.Ref, action)
}

func (c *Controller) pendingAction(ctx context.Context, o *object) string {
	resumed := o.facts
	resumed.Paused = false
	step := plan.Decide(resumed)
	switch action := step.Action; {
	case o.copy == nil && (action == plan.Sync || action == plan.WaitForHolder):
		return api.PendingCreate
	case o.copy == nil || o.copy.Deleting || action == plan.Rest || action == plan.Observe || action == plan.Release || action == plan.Postpone:
		return ""
	case action == plan.Adopt:
		return c.pendingAdoption(ctx, o)
	case action == plan.Sync:
		return c.pendingEdit(ctx, o)
	case action == plan.Replace:
		return api.PendingReplace
	case o.resource.Role == kinds.Claim && step.Reason != plan.Ordered:
		return api.PendingRetain
	case action == plan.Orphan && (o.original == nil || !workspace.LabelOf(o.original.Object).Or(workspace.LabelOf(o.namespace)).Somewhere()):
		return api.PendingOrphan
	}
	return api.PendingDelete
}

// pendingEdit takes an original that cannot be translated now for one that differs, since a cause may pass.
func (c *Controller) pendingEdit(ctx context.Context, o *object) string {
	want, err := c.down.translation.translate(ctx, o)
	if queue.Quiet(err) {
		o.After(queue.ServerRetry)
	}
	if err == nil && workspace.Compare(o.copy, want) == (workspace.Difference{}) {
		return ""
	}
	return api.PendingChange
}

// pendingAdoption makes the same dry runs as the adoption will.
func (c *Controller) pendingAdoption(ctx context.Context, o *object) string {
	want, err := c.down.translation.translate(ctx, o)
	var replace bool
	if err == nil {
		replace, err = c.mustReplace(ctx, o, want)
	}
	if queue.Quiet(err) || connect.Transient(err) {
		o.After(queue.ServerRetry)
	}
	if replace {
		return api.PendingReplace
	}
	return api.PendingChange
}
