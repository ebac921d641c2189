package token

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// Triggers turns changes into work for a Controller.
type Triggers struct {
	*queue.Queue[workspace.Ref, Memo]
	resources *workspace.Resources
	needs     *needs.Graph
}

// Peers are what the tokens need of the rest of syncing, and of the agent.
type Peers struct {
	Needs *needs.Graph
	Usage *needs.Usage
	// Endpoint says how Pods reach the workspace now.
	Endpoint func() kubeconfig.Endpoint
	Expiries *Expiries
}

// Setup returns the queue of a workspace's tokens, and says what wakes it.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, peers Peers) *Triggers {
	t := &Triggers{resources: views.Resources, needs: peers.Needs}
	t.Queue = report.ObjectQueue(reporter, "token", views.Options.Workers, New(views, peers).Reconcile, peers.Needs.Finished)
	views.Resources.Upstream.Add(ctx, t.anchorChanged)
	views.Resources.Cluster.Add(ctx, t.copyChanged)
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](t.AddAll))
	return t
}

// anchorChanged is told of each change upstream.
func (t *Triggers) anchorChanged(c workspace.ResourceChange) {
	if ref := c.Ref(); ref.Reserved() {
		t.Add(ref)
		t.needs.WakeUsers(ref)
	}
}

// copyChanged is told of each change in the cluster.
func (t *Triggers) copyChanged(c workspace.ResourceChange) {
	if c.Ref().Reserved() {
		t.Add(c.Ref())
	}
}

// AddAll queues all that the cluster has.
func (t *Triggers) AddAll() {
	for _, name := range []string{kinds.Secrets, kinds.ConfigMaps} {
		r := t.resources.Get(name)
		if r == nil {
			continue
		}
		for _, o := range r.Cluster.All() {
			if ref := (workspace.Ref{Resource: name, Namespace: r.Cluster.NamespaceOf(o), Name: o.Name}); ref.Reserved() {
				t.Add(ref)
			}
		}
	}
}
