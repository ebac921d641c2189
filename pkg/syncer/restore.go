package syncer

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/restore"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// setupRestore adds the Ledger's listeners at once, so that they hear of each change before any controller does.
func setupRestore(ctx context.Context, c *controllers) feature {
	edits := restore.NewEdits(c.Workspace, c.ledger)
	c.Resources.Upstream.Add(ctx, edits.OriginalChanged)
	c.Upstream.Namespaces.OnChange(ctx, on[watch.Change](c.ledger.Changed))
	c.Upstream.Accounts.OnChange(ctx, on[watch.Change](c.ledger.Changed))
	tellFence := func(spec api.SyncTargetSpec) { c.cluster.fence.Pause(c.Translator.Origin, spec.Paused) }
	c.Target.Edits.Add(ctx, on[api.SyncTargetSpec](c.ledger.Changed), tellFence)
	tellFence(c.Target.Spec())
	c.status.WriteTarget = c.ledger.WriteTarget

	guard := &restore.Guard{Fleet: c.Fleet, Target: c.Target.Name, Wake: c.workloads.AddAll}
	c.Guards.Add(edits.Admit)
	c.Guards.Add(guard.Admit)
	restores := restore.New(c.Workspace, c.ledger)
	return feature{queues: []runner{restores, edits}, connect: func(ctx context.Context) {
		c.Target.Client.OnChange(ctx, on[watch.Change](restores.Trigger))
		c.Target.Pending.Changes.Add(ctx, on[workspace.Ref](c.status.Trigger))
		c.Fleet.Events.Add(ctx, on[struct{}](guard.FleetChanged))
		c.fleet.Changes.Add(ctx, on[struct{}](c.status.Trigger))
	}}
}
