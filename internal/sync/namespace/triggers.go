package namespace

import (
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Triggers turns changes into work for a Controller.
type Triggers struct {
	*queue.Queue[workspace.Ref, Memo]
	upstream watch.Store
	cluster  workspace.View
}

// NewTriggers returns the queue of a Controller.
func NewTriggers(w *workspace.Workspace, c *Controller) *Triggers {
	return &Triggers{workspace.ObjectQueue(w, "namespace", w.Options.Workers, c.Reconcile), w.Upstream.Namespaces.Store, w.Cluster.Namespaces}
}

// OriginalChanged is told of each change to an upstream Namespace.
func (t *Triggers) OriginalChanged(c watch.Change) { t.Add(workspace.NamespaceRef(c.Latest().Name)) }

// ClusterChanged is told of each change to a namespace in the cluster.
func (t *Triggers) ClusterChanged(c workspace.Change) { t.Add(workspace.NamespaceRef(c.Namespace)) }

// ObjectChanged returns the listener for the cache that has one of the operator's objects.
func (t *Triggers) ObjectChanged(o Object) func(workspace.Change) {
	return func(c workspace.Change) {
		if c.Latest().Name == o.Manifest.GetName() {
			t.ClusterChanged(c)
		}
	}
}

// ContentsChanged queues a Namespace that is being deleted at once: it may be gone with the next object.
func (t *Triggers) ContentsChanged(c workspace.ResourceChange) {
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
