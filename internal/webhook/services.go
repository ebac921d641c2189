package webhook

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/graph"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// services says which are this cluster's, and remembers who has asked.
type services struct {
	resources  *workspace.Resources
	namespaces apply.Client
	copies     Copies
	target     *workspace.Target
	fleet      Fleet
	named      graph.Graph[workspace.Ref]
}

func newServices(views *workspace.Views, peers Peers) *services {
	return &services{resources: views.Resources, namespaces: views.Upstream.Namespaces, copies: peers.Copies, target: views.Target, fleet: peers.Fleet}
}

// follow has an object queued when one of these, or its Namespace, changes.
func (s *services) follow(user workspace.Ref, names ...types.NamespacedName) {
	var needs []workspace.Ref
	for _, name := range names {
		needs = append(needs, workspace.Ref{Resource: kinds.Services, Namespace: name.Namespace, Name: name.Name}, workspace.NamespaceRef(name.Namespace))
	}
	s.named.Set(user, needs)
}

// here also counts a Service that is only about to be held, since a hook on Services would refuse the finalizer.
func (s *services) here(name types.NamespacedName) (bool, error) {
	r, err := s.resources.OfKind("v1", "Service")
	if r == nil {
		return false, err
	}
	o := r.Upstream.Get(name.Namespace, name.Name)
	if o == nil {
		return false, r.Upstream.Listed(name.Namespace)
	}
	if placed := s.labelOf(o).Placed(); placed.Has(s.target.Name) && !s.fleet.Speaks(placed.Names()) ||
		slices.Contains(placed.Lost, s.target.Name) {
		return false, nil // Of several clusters that have it, one is called.
	}
	return workspace.Holds(o, s.target.Name) || r.Synced && len(api.Holders(o.Finalizers)) == 0 && !s.ordered(o) && s.placed(o), nil
}

// leaving reports whether the agent may have yet to let go of something in a namespace, or in a drain anywhere.
func (s *services) leaving(namespace string) bool {
	return s.resources.Started() != nil || slices.ContainsFunc(s.resources.All(), func(r *workspace.Resource) bool {
		if r.Upstream.Listed(namespace) != nil {
			return true
		}
		objects := r.Upstream.In(namespace)
		if s.target.Spec().Removing {
			objects = r.Upstream.All()
		}
		return slices.ContainsFunc(objects, func(o *watch.Object) bool {
			wanted := s.placed(o) || workspace.MirrorOf(o) != nil || s.copies.Needed(workspace.Ref{Resource: r.Name, Namespace: o.Namespace, Name: o.Name})
			return workspace.Holds(o, s.target.Name) && (s.ordered(o) || !wanted)
		})
	})
}

// ordered reports whether an object must leave whatever its label.
func (s *services) ordered(o *watch.Object) bool {
	ns := s.namespaces.Get("", o.Namespace)
	return s.target.Spec().Removing || o.Deleting || ns == nil || ns.Deleting
}

func (s *services) placed(o *watch.Object) bool { return s.labelOf(o).Includes(s.target.Name) }

func (s *services) labelOf(o *watch.Object) placement.Label {
	return workspace.LabelOf(o).Or(workspace.LabelOf(s.namespaces.Get("", o.Namespace)))
}
