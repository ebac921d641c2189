package workload

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/deletion"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/sync/reports"
	"github.com/kcp-syncer/syncer/internal/sync/sweep"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Triggers turns changes into work for a Controller. Workloads wait for their dependencies, so those have a queue
// of their own, in which they are behind no workload.
type Triggers struct {
	Workloads, Dependencies *queue.Queue[workspace.Ref, Memo]
	Controller              *Controller

	observer  *observer
	addresses *addresses
}

// Peers are what workloads need of the rest of syncing, and of other features.
type Peers struct {
	Needs     *needs.Graph
	Usage     *needs.Usage
	Orphans   *sweep.Orphans
	Confirm   *deletion.Confirm
	Deletions *deletion.Deleter
	Reports   *reports.Reports
	Backlog   Backlog
	Placer    Placer
	Resolver  Resolver
	// Rollouts paces the changes to Pods that the agent's own settings cause.
	Rollouts *pace.Line[workspace.Ref]
}

// Backlog tells whether mirrors are behind, so that a status can wait for them.
type Backlog interface {
	Behind(namespace string, before time.Time) bool
}

// Placer says where originals are to run. Where a target label names this cluster and no other is involved, the Location is that label.
type Placer interface {
	// Locate is for an original that goes by its own label or its Namespace's. It may return queue.ErrWaiting.
	Locate(ctx context.Context, r *workspace.Resource, original, namespace *watch.Object) (placement.Location, error)
	// Override returns an original as it is to be in this cluster, or that very original if nothing is different here. overridden says
	// that its copy has had overrides.
	Override(ctx context.Context, r *workspace.Resource, original *unstructured.Unstructured, overridden bool) (*unstructured.Unstructured, error)
	// OnMove calls a function for each Namespace or original that must be located again, and OnPeersChange when all must be.
	OnMove(context.Context, func(workspace.Ref))
	OnPeersChange(context.Context, func())
	// InTouch reports whether kcp hears this agent, and Working whether another cluster's agent carries orders out.
	InTouch() bool
	Working(cluster string) bool
	// Has reports whether the workspace has a cluster of that name.
	Has(cluster string) bool
	// HasDefault reports whether a cluster or a Placement takes the Namespaces that have no label.
	HasDefault() bool
	// Judges returns those of some clusters that would now act on an object of a resource, in the order of their names.
	Judges(resource string, among []string) []string
}

// Resolver says which name server Pods are to get.
type Resolver interface {
	// Translator returns the workspace's Translator, with the name server as it is now.
	Translator(context.Context) (*translate.Translator, error)
	// OnSwitch calls a function whenever Pods are to get another name server.
	OnSwitch(context.Context, func())
}

// Setup returns the queues of a workspace's originals, and says what wakes them.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, peers Peers) *Triggers {
	c := New(ctx, views, reporter, peers)
	t := &Triggers{
		Workloads:    report.ObjectQueue(reporter, "workload", views.Options.Workers, c.Reconcile, peers.Needs.Finished),
		Dependencies: report.ObjectQueue(reporter, "workload", views.Options.Workers, c.Reconcile, peers.Needs.Finished),
		Controller:   c, observer: c.observer, addresses: c.down.translation.addresses,
	}
	views.Resources.Upstream.Add(ctx, t.originalChanged, t.wakeBudgets)
	views.Resources.Cluster.Add(ctx, t.copyChanged)
	views.Upstream.Namespaces.OnChange(ctx, t.namespaceChanged)
	views.Cluster.Pods.OnChange(ctx, t.podChanged)
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](t.AddAll))

	autoscalers := c.down.translation.autoscalers
	views.Health.Require(ctx, autoscalers.Client)
	autoscalers.OnChange(ctx, t.autoscalerChanged)

	peers.Deletions.Options.Graces.Add(ctx, peers.Needs.Wake)
	peers.Reports.Changes.Add(ctx, t.reportChanged)
	peers.Reports.OnLoss(ctx, t.reportChanged)
	peers.Resolver.OnSwitch(ctx, t.AddAll)
	peers.Placer.OnPeersChange(ctx, t.AddAll)
	peers.Placer.OnMove(ctx, t.moveChanged)

	c.pending.changes.Add(ctx, watch.Call[workspace.Ref](reporter.Status.Changed))
	reporter.Status.AddPart(c.fillStatus)
	return t
}

// QueueOf returns the queue for a resource's objects.
func (t *Triggers) QueueOf(resource string) *queue.Queue[workspace.Ref, Memo] {
	if kinds.RoleOf(resource) != kinds.Workload {
		return t.Dependencies
	}
	return t.Workloads
}

// The two servers count their versions apart.
func upstreamVersion(o *watch.Object) string { return "upstream " + o.ResourceVersion }
func clusterVersion(o *watch.Object) string  { return o.ResourceVersion }

func (t *Triggers) changed(c workspace.ResourceChange, version func(*watch.Object) string) {
	if q := t.QueueOf(c.Resource.Name); c.After == nil || c.Listed {
		q.Add(c.Ref())
	} else {
		q.Changed(c.Ref(), version(c.After))
	}
}

// originalChanged is told of each change upstream.
func (t *Triggers) originalChanged(c workspace.ResourceChange) {
	r, target := c.Resource, t.observer.target.Name
	isOriginal := func(o *watch.Object) bool { return o != nil && !workspace.IsMirror(o, target) }
	if !isOriginal(c.Before) && !isOriginal(c.After) {
		return
	}
	// A server that is deleting an object overlooks a finalizer that comes at that moment.
	overtaken := workspace.Holds(c.Before, target) && !c.Before.Deleting
	if (r.Role == kinds.Dependency || overtaken) && c.After == nil && !c.Listed && !c.Ref().Reserved() {
		// The copy may still be that of an earlier object of this name, whose deletion must not be forgotten.
		if earlier, _ := t.observer.deletions.Load(c.Ref()); earlier != workspace.UpstreamUID(r.Cluster.Get(c.Namespace, c.Before.Name)) {
			t.observer.deletions.Store(c.Ref(), c.Before.UID)
		}
	}
	t.changed(c, upstreamVersion)
	if r.Governs && c.Before == nil {
		t.observer.needs.WakeUsers(workspace.NamespaceRef(c.Namespace))
	}

	before, after := workspace.ClaimsOf(c.Before), workspace.ClaimsOf(c.After)
	if c.CameOrWent() || !slices.Equal(before, after) || movedOrEnding(c.Change.Change) || !slices.Equal(c.Before.Finalizers, c.After.Finalizers) {
		for _, claim := range slices.Concat(before, after) {
			t.Dependencies.Add(workspace.Ref{Resource: kinds.Claims, Namespace: c.Namespace, Name: claim})
		}
	}
}

// reportChanged makes one look at an original of the reports that come together.
func (t *Triggers) reportChanged(ref workspace.Ref) {
	if r := t.observer.resources.Get(ref.Resource); r != nil {
		if o := r.Upstream.Get(ref.Namespace, ref.Name); o != nil {
			t.QueueOf(ref.Resource).AddAfter(ref, time.Duration(len(o.Finalizers))*sumTime/4)
		}
	}
}

// copyChanged is told of each change in the cluster.
func (t *Triggers) copyChanged(c workspace.ResourceChange) {
	copies := c.Resource.Cluster
	if copies.Applied(c.Before) || copies.Applied(c.After) || workspace.Linked(c.Resource.Upstream.Get(c.Namespace, c.Latest().Name), c.Latest()) {
		t.changed(c, clusterVersion)
	}
}

func movedOrEnding(c watch.Change) bool {
	return workspace.LabelOf(c.Before) != workspace.LabelOf(c.After) || c.Before.Deleting != c.After.Deleting
}

// namespaceChanged queues the originals that an upstream Namespace places.
func (t *Triggers) namespaceChanged(c watch.Change) {
	if c.CameOrWent() || movedOrEnding(c) {
		t.moveChanged(workspace.NamespaceRef(c.Latest().Name))
	}
}

// moveChanged queues the originals of a unit.
func (t *Triggers) moveChanged(unit workspace.Ref) {
	if unit.Resource != kinds.Namespaces {
		t.QueueOf(unit.Resource).Add(unit)
		return
	}
	for _, r := range t.observer.resources.All() {
		t.addOriginals(r, r.Upstream.In(unit.Name))
	}
}

// autoscalerChanged queues the copies whose replicas an autoscaler may have taken or given back.
func (t *Triggers) autoscalerChanged(c workspace.Change) {
	for _, r := range t.observer.resources.All() {
		for _, o := range r.Cluster.In(c.Namespace) {
			if r.Cluster.Applied(o) && o.Managers.Scaled {
				t.QueueOf(r.Name).AddAfter(workspace.Ref{Resource: r.Name, Namespace: c.Namespace, Name: o.Name}, time.Second)
			}
		}
	}
}

// podChanged queues the objects that name an address which a Pod has, or had.
func (t *Triggers) podChanged(c workspace.Change) {
	for _, ref := range append(t.addresses.usersOf(c.Before), t.addresses.usersOf(c.After)...) {
		t.Workloads.Add(ref)
	}
}

// AddAll queues every original and copy.
func (t *Triggers) AddAll() {
	for _, r := range t.observer.resources.All() {
		t.addOriginals(r, r.Upstream.All())
		for _, o := range r.Cluster.All() {
			if r.Cluster.Applied(o) {
				t.QueueOf(r.Name).Add(workspace.Ref{Resource: r.Name, Namespace: r.Cluster.NamespaceOf(o), Name: o.Name})
			}
		}
	}
}

func (t *Triggers) addOriginals(r *workspace.Resource, objects []*watch.Object) {
	for _, o := range objects {
		if !workspace.IsMirror(o, t.observer.target.Name) {
			t.QueueOf(r.Name).Add(workspace.Ref{Resource: r.Name, Namespace: o.Namespace, Name: o.Name})
		}
	}
}
