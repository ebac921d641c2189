package restore

import (
	"context"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// recheck is how often misplaced copies are counted while they stop.
const recheck = 500 * time.Millisecond

// Controller looks for a restore whenever the SyncTarget changes, and clears up after the pause. Its queue has one key.
type Controller struct {
	ledger *Ledger
	views  *workspace.Views
	copies Copies
}

// Reconcile ends the condition Restored, once the pause is over and nothing runs here that another cluster could start.
func (c *Controller) Reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	views := c.views
	if err := c.ledger.Verify(ctx); err != nil {
		return err
	}
	target := views.Target.Get()
	if !target.RestorePending() || target.Spec.Paused {
		return nil
	}
	if views.Health.Err() != nil {
		turn.After(queue.ServerRetry)
		return nil
	}
	if misplaced := c.misplaced(); len(misplaced) > 0 {
		// The administrator has seen them listed, so they get no grace, and the sweep's brake does not count.
		for _, ref := range misplaced {
			c.copies.RemoveNow(ref)
		}
		turn.After(recheck)
		return nil
	}
	if err := forgetLostEdits(ctx, views.Resources); err != nil {
		return err
	}
	_, err := views.Target.Client.Annotate(ctx, target.Cached, api.AnnotationRestorePending, "")
	return err
}

// misplaced leaves out ConfigMaps and Secrets, which may be in many clusters, and the claims that have been retained.
func (c *Controller) misplaced() (refs []workspace.Ref) {
	views, orphans := c.views, c.copies.Orphans()
	for _, r := range slices.DeleteFunc(views.Resources.All(), func(r *workspace.Resource) bool { return !r.Synced || r.Role == kinds.Dependency }) {
		for _, copied := range r.Cluster.All() {
			ref := workspace.Ref{Resource: r.Name, Namespace: r.Cluster.NamespaceOf(copied), Name: copied.Name}
			original := r.Upstream.Get(ref.Namespace, ref.Name)
			if original == nil || !r.Cluster.Applied(copied) || workspace.UpstreamUID(copied) == "" || r.Role == kinds.Claim && workspace.RetainedIn(copied) != "" {
				continue
			}
			facts := copyFacts{
				Label: workspace.LabelOf(original).Or(workspace.LabelOf(views.Upstream.Namespaces.Get("", ref.Namespace))),
				Held:  workspace.Holds(original, views.Target.Name),
			}
			if _, facts.Orphan = orphans[ref]; facts.misplaced(views.Target.Name) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}
