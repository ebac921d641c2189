package mirror

import (
	"context"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/graph"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// observer reads the facts on a child and its mirror from the caches. It writes to no server.
type observer struct {
	scope            *workspace.Scope
	resources        *workspace.Resources
	lineage          *workspace.Lineage
	target           *workspace.Target
	fleet            Fleet
	namespaces, crds watch.Store
	// parents leads from each child to its controller and to the objects that it refers to, whether or not those exist. Each goes
	// by its kind, as in an owner reference, in place of a resource.
	parents graph.Graph[workspace.Ref]
}

func (b *observer) observe(ctx context.Context, p *pair) (err error) {
	r := b.resources.Get(p.Resource)
	if r == nil || !b.scope.Serves(p.Namespace) {
		return nil
	}
	if r.Listed(p.Namespace) != nil {
		return watch.ErrNotListed
	}
	spec := b.target.Spec()
	p.resource, p.namespace, p.facts.Paused, p.facts.Removing = r, b.namespaces.Get("", p.Namespace), spec.Paused, spec.Removing
	mirror, child := r.Upstream.Get(p.Namespace, p.Name), r.Cluster.Get(p.Namespace, p.Name)
	if b.outranks(r, mirror, child) {
		p.taken, mirror = mirror, nil
	} else if mirror != nil && !workspace.IsMirror(mirror, b.target.Name) {
		mirror, child = nil, nil // An original, or another cluster's mirror, has the name.
	}
	if child != nil && (child.Managers != nil || !r.Mirrored || p.namespace == nil) {
		child = nil
	}
	if p.mirror, err = r.Upstream.Load(ctx, mirror); err != nil {
		return err
	} else if mirror != nil {
		p.facts.Mirror = &plan.Mirror{
			Current: child != nil && workspace.MirrorOf(mirror).UID == child.UID && !b.crdDeleting(r),
			Held:    workspace.Holds(mirror, b.target.Name), Deleting: mirror.Deleting, Finalizing: r.AwaitsFinalizers(mirror.Finalizers),
		}
	}
	if p.child, err = r.Cluster.Load(ctx, child); p.child == nil {
		b.parents.Set(p.Ref, nil)
		if p.facts.Awaited = mirror != nil && !spec.Paused && b.awaitsDeletion(p); p.facts.Awaited {
			p.After(time.Second)
		}
		return err
	}
	p.facts.Child, p.facts.Ending = &plan.Child{Deleting: child.Deleting}, p.namespace.Deleting
	if p.child.Controller() == nil && r.Role == kinds.Claim {
		return b.observeClaim(ctx, p)
	}
	if p.child.Controller() == nil && (r.Cluster.Edited(child) || len(r.Adopters) > 0 && p.Memo.descended == child.UID) {
		b.parents.Set(p.Ref, nil)
		p.facts.Child.Released, p.facts.Child.Descends, p.facts.Child.Shown = true, true, true
		return nil
	}
	return b.observeParent(ctx, p)
}

// awaitsDeletion reports whether the owner of a mirror has been deleted, and its counterpart in the cluster is about to be.
// While the agent starts, that may be so for all it knows.
func (b *observer) awaitsDeletion(p *pair) bool {
	ref := translate.ParentAmong(p.mirror.Owners())
	if ref == nil {
		return false
	}
	r, _ := b.resources.OfKind(ref.APIVersion, ref.Kind) // One that does not run deletes nothing.
	if r == nil {
		return b.resources.Started() != nil
	} else if queue.Quiet(r.Listed(p.Namespace)) {
		return true
	}
	owner, parent := r.Upstream.Get(p.Namespace, ref.Name), r.Cluster.Get(p.Namespace, ref.Name)
	return b.ending(r, owner) && owner.UID == ref.UID && parent != nil && !parent.Deleting
}

// ending reports whether an upstream object has been deleted, and waits for this agent. One that waits for another party does
// not count, since that party may in turn wait for the object's mirrors to go.
func (b *observer) ending(r *workspace.Resource, o *watch.Object) bool {
	return workspace.Holds(o, b.target.Name) && o.Deleting && !r.AwaitsFinalizers(o.Finalizers)
}

func (b *observer) crdDeleting(r *workspace.Resource) bool {
	crd := b.crds.Get("", catalog.CRDName(r.Served.GroupResource()))
	return crd != nil && crd.Deleting
}

// outranks reports whether an upstream object is another cluster's mirror, under a name that this one has a better right to.
// Where several use one name, it is the first living one's.
func (b *observer) outranks(r *workspace.Resource, o, child *watch.Object) bool {
	other := workspace.MirrorOf(o)
	if other == nil || other.Target == b.target.Name || o.Deleting || r.Role == kinds.Claim {
		return false
	}
	return b.fleet.Alive(b.target.Name) && b.fleet.SpeaksFor(b.ownerOfRevision(r, o.Namespace, child), []string{other.Target})
}

// ownerOfRevision returns the original whose history a child belongs to, or nil.
func (b *observer) ownerOfRevision(r *workspace.Resource, namespace string, child *watch.Object) *watch.Object {
	if !r.Revision || child == nil || child.Controller() == nil {
		return nil
	}
	ref := child.Controller()
	if owners, _ := b.resources.OfKind(ref.APIVersion, ref.Kind); owners != nil { // One that does not run has no originals.
		return owners.Upstream.Get(namespace, ref.Name)
	}
	return nil
}

// speaksFor reports whether this is the first living cluster of those that hold an original.
func (b *observer) speaksFor(original *watch.Object) bool {
	holders := api.Holders(original.Finalizers)
	return len(holders) < 2 || b.fleet.SpeaksFor(original, holders)
}

// splits reports whether an upstream object's replicas are shared between clusters.
func (b *observer) splits(o *watch.Object) bool {
	label := workspace.LabelOf(o).Or(workspace.LabelOf(b.namespaces.Get("", o.Namespace)))
	return label.Choice != "" && label.Placed().Splits()
}

func (b *observer) observeParent(ctx context.Context, p *pair) (err error) {
	var parents []workspace.Ref
	child := workspace.Relative{Object: p.child.Object, Resource: p.resource}
	if ref := workspace.ControllerOf(child); ref != nil {
		parents = append(parents, workspace.Ref{Resource: ref.Kind, Namespace: p.Namespace, Name: ref.Name})
	}
	for _, ref := range translate.Referents(p.resource.Kind, p.child.Content) {
		parents = append(parents, workspace.Ref{Resource: ref.Kind, Namespace: p.Namespace, Name: ref.Name})
	}
	b.parents.Set(p.Ref, parents)
	if p.parent, err = b.lineage.Parent(ctx, p.Namespace, child); err != nil {
		return err
	}
	// After a deletion in the background, the cluster no longer shows whose a child is that has yet to stop.
	remembered := p.Memo.descended == child.UID && p.resource.Role == kinds.Workload && p.resource.KeepAddresses == nil
	if ref := child.Controller(); p.parent.Object == nil {
		if ref != nil && remembered && p.mirror != nil {
			r, _ := b.resources.OfKind(ref.APIVersion, ref.Kind) // Parent has asked the same.
			p.facts.Child.Collected, p.facts.Child.Descends, p.facts.Child.Shown = r != nil, r != nil, r != nil
		}
		return nil
	}
	if p.owner = b.lineage.Upstream(p.Namespace, p.parent); p.owner != nil {
		p.facts.Child.Shown, p.facts.Ending = true, p.facts.Ending || p.owner.Deleting
		p.facts.Child.Descends, err = b.lineage.Descends(ctx, p.Namespace, p.parent)
		p.facts.Child.Descends, p.facts.Awaited = p.facts.Child.Descends || remembered, b.ending(p.parent.Resource, p.owner)
		p.facts.Child.Frozen = p.resource.KeepAddresses != nil && p.parent.Whole() && translate.SelectsNothing(p.parent.Resource.Kind, p.parent.Decode())
	}
	return err
}

// observeClaim shows a StatefulSet's claim. It stays shown after that is deleted, as in a plain cluster, for as
// long as the namespace is placed here.
func (b *observer) observeClaim(ctx context.Context, p *pair) error {
	maker, err := b.lineage.MakerOf(ctx, p.Namespace, p.child.Object)
	child, running := p.facts.Child, maker.Object != nil && b.lineage.Upstream(p.Namespace, maker) != nil
	child.Ownerless, child.Descends = true, maker.Object != nil || p.resource.Cluster.Labelled(p.child.Object)
	child.Shown = workspace.RetainedIn(p.child.Object) == "" && !b.target.Spec().Removing &&
		(running || p.mirror != nil && workspace.LabelOf(p.namespace).Includes(b.target.Name))
	return err
}
