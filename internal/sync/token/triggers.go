package token

import (
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Triggers turns changes into work for a Controller.
type Triggers struct {
	*queue.Queue[workspace.Ref, Memo]
	resources *workspace.Resources
	needs     *workspace.Needs
}

// NewTriggers returns the queue of a Controller.
func NewTriggers(w *workspace.Workspace, c *Controller) *Triggers {
	return &Triggers{workspace.ObjectQueue(w, "token", w.Options.Workers, c.Reconcile), w.Resources, w.Needs}
}

// AnchorChanged is told of each change upstream.
func (t *Triggers) AnchorChanged(c workspace.ResourceChange) {
	if ref := c.Ref(); ref.Reserved() {
		t.Add(ref)
		t.needs.WakeUsers(ref)
	}
}

// CopyChanged is told of each change in the cluster.
func (t *Triggers) CopyChanged(c workspace.ResourceChange) {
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
