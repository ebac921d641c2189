package workload

import (
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Triggers turns changes into work for a Controller. Workloads wait for their dependencies, so those have a queue
// of their own, in which they are behind no workload.
type Triggers struct {
	Workloads, Dependencies *queue.Queue[workspace.Ref, Memo]

	observer  *observer
	addresses *addresses
}

// NewTriggers returns the queues of a Controller, with nothing in them.
func NewTriggers(w *workspace.Workspace, c *Controller) *Triggers {
	return &Triggers{
		Workloads:    workspace.ObjectQueue(w, "workload", w.Options.Workers, c.Reconcile),
		Dependencies: workspace.ObjectQueue(w, "workload", w.Options.Workers, c.Reconcile),
		observer:     c.observer,
		addresses:    c.down.translation.addresses,
	}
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

// OriginalChanged is told of each change upstream.
func (t *Triggers) OriginalChanged(c workspace.ResourceChange) {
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

// CopyChanged is told of each change in the cluster.
func (t *Triggers) CopyChanged(c workspace.ResourceChange) {
	copies := c.Resource.Cluster
	if copies.Applied(c.Before) || copies.Applied(c.After) || workspace.Linked(c.Resource.Upstream.Get(c.Namespace, c.Latest().Name), c.Latest()) {
		t.changed(c, clusterVersion)
	}
}

func movedOrEnding(c watch.Change) bool {
	return workspace.LabelOf(c.Before) != workspace.LabelOf(c.After) || c.Before.Deleting != c.After.Deleting
}

// NamespaceChanged queues the originals that an upstream Namespace places.
func (t *Triggers) NamespaceChanged(c watch.Change) {
	if c.CameOrWent() || movedOrEnding(c) {
		t.MoveChanged(workspace.NamespaceRef(c.Latest().Name))
	}
}

// MoveChanged queues the originals of a unit.
func (t *Triggers) MoveChanged(unit workspace.Ref) {
	if unit.Resource != kinds.Namespaces {
		t.QueueOf(unit.Resource).Add(unit)
		return
	}
	for _, r := range t.observer.resources.All() {
		t.addOriginals(r, r.Upstream.In(unit.Name))
	}
}

// AutoscalerChanged queues the copies whose replicas an autoscaler may have taken or given back.
func (t *Triggers) AutoscalerChanged(c workspace.Change) {
	for _, r := range t.observer.resources.All() {
		for _, o := range r.Cluster.In(c.Namespace) {
			if r.Cluster.Applied(o) && o.Managers.Scaled {
				t.QueueOf(r.Name).AddAfter(workspace.Ref{Resource: r.Name, Namespace: c.Namespace, Name: o.Name}, time.Second)
			}
		}
	}
}

// PodChanged queues the objects that name an address which a Pod has, or had.
func (t *Triggers) PodChanged(c workspace.Change) {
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
