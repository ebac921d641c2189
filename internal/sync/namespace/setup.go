package namespace

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/sync/deletion"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/sync/sweep"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Triggers turns changes into work for a Controller.
type Triggers struct {
	*queue.Queue[workspace.Ref, Memo]
	upstream watch.Store
	cluster  workspace.View
}

// Peers are what the namespaces need of the rest of syncing, and of placement.
type Peers struct {
	Needs   *needs.Graph
	Usage   *needs.Usage
	Orphans *sweep.Orphans
	Confirm *deletion.Confirm
	Placer  Placer
}

// Placer gives a place to an upstream Namespace that has no label.
type Placer interface {
	// PlaceNamespace takes nil, and returns queue.ErrStale after a write.
	PlaceNamespace(ctx context.Context, namespace *watch.Object) error
	// OnDefaultChange calls a function when a Namespace without a label may get another place.
	OnDefaultChange(context.Context, func())
	// AddCheck takes a function that says why no workload could start in a namespace, so that none is moved here.
	AddCheck(func(namespace string) error)
}

// Limits are what the cluster's operator sets for a workspace's namespaces.
type Limits struct {
	// Objects go into each namespace.
	Objects []Object
	// MaxNamespaces is zero for any number.
	MaxNamespaces int
}

// Setup returns the queue of a workspace's namespaces, and says what wakes it.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, peers Peers, limits Limits) *Triggers {
	c := New(views, peers, limits)
	t := &Triggers{upstream: views.Upstream.Namespaces.Store, cluster: views.Cluster.Namespaces}
	t.Queue = report.ObjectQueue(reporter, "namespace", views.Options.Workers, c.Reconcile, peers.Needs.Finished)
	views.Upstream.Namespaces.OnChange(ctx, t.originalChanged)
	views.Cluster.Namespaces.OnChange(ctx, t.clusterChanged)
	views.Resources.Upstream.Add(ctx, t.contentsChanged)
	views.Resources.Cluster.Add(ctx, t.contentsChanged)
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](t.AddAll))
	for _, o := range limits.Objects {
		views.Health.Require(ctx, o.Cluster.Client)
		o.Cluster.OnChange(ctx, t.objectChanged(o))
	}
	peers.Placer.OnDefaultChange(ctx, t.AddAll)
	peers.Placer.AddCheck(c.maker.obstacle)
	reporter.Status.AddPart(c.fillStatus)
	return t
}

// originalChanged is told of each change to an upstream Namespace.
func (t *Triggers) originalChanged(c watch.Change) { t.Add(workspace.NamespaceRef(c.Latest().Name)) }

// clusterChanged is told of each change to a namespace in the cluster.
func (t *Triggers) clusterChanged(c workspace.Change) { t.Add(workspace.NamespaceRef(c.Namespace)) }

// objectChanged returns the listener for the cache that has one of the operator's objects.
func (t *Triggers) objectChanged(o Object) func(workspace.Change) {
	return func(c workspace.Change) {
		if c.Latest().Name == o.Manifest.GetName() {
			t.clusterChanged(c)
		}
	}
}

// contentsChanged queues a Namespace that is being deleted at once: it may be gone with the next object.
func (t *Triggers) contentsChanged(c workspace.ResourceChange) {
	if ns, have := t.upstream.Get("", c.Namespace), t.cluster.Get("", c.Namespace); ns != nil && ns.Deleting && have != nil && !have.Deleting {
		t.Add(workspace.NamespaceRef(c.Namespace))
	}
}

// AddAll queues those of both sides.
func (t *Triggers) AddAll() {
	for _, o := range t.upstream.All() {
		t.Add(workspace.NamespaceRef(o.Name))
	}
	for _, o := range t.cluster.All() {
		t.Add(workspace.NamespaceRef(t.cluster.NamespaceOf(o)))
	}
}
