package syncer

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// A child is an object that a synced workload made in the cluster, and its mirror is the read-only object
// that shows it upstream. Both go by the same key as an original and its copy.

// mirrors reports whether an upstream object is one of this cluster's mirrors.
func (s *session) mirrors(o *watch.Object) bool {
	return o != nil && o.Mirror != nil && o.Mirror.Target == s.Target
}

// isMirroring reports whether the key stands for a child or a mirror, and not for an original or a copy.
func (p *pass) isMirroring() bool {
	shown, child := p.resource.originals.Get(p.key.namespace, p.key.name), p.child()
	return p.mirrors(shown) || shown == nil && child != nil
}

// child returns the cluster's object of that name, unless the agent made it.
func (p *pass) child() *watch.Object {
	o := p.resource.copies.Get(p.Map(p.key.namespace), p.key.name)
	if o == nil || o.Managers != nil || !p.resource.mirrored {
		return nil
	}
	return o
}

func (p *pass) mirror(ctx context.Context) (err error) {
	if p.cached = p.resource.originals.Get(p.key.namespace, p.key.name); p.cached != nil {
		if !p.mirrors(p.cached) {
			return errStale
		}
		if p.original, err = p.resource.originals.load(ctx, p.cached); err != nil {
			return err
		}
	}
	p.namespace = p.upstream.namespaces.Get("", p.key.namespace)
	child := p.child()
	if child == nil || p.namespace == nil || p.cached != nil && (p.cached.Mirror.UID != child.UID || p.crdDeleting()) {
		return p.removeMirror(ctx)
	}
	if p.live.Unstructured, err = p.resource.copies.load(ctx, child); err != nil {
		return err
	}
	p.copySeen = child.Seen
	if !p.complete(p.key.namespace) {
		return errStale
	}
	parent, descends, err := p.findParent(ctx)
	switch {
	case err != nil:
		return err
	case !descends:
		return p.removeMirror(ctx)
	case p.cached == nil && (child.Deleting || p.namespace.Deleting || parent != nil && parent.Object.GetDeletionTimestamp() != nil):
		return nil
	case p.cached != nil && p.cached.Deleting && !child.Deleting:
		return p.obeyMirror(ctx, parent)
	case p.cached != nil && !p.cached.Deleting && child.Deleting:
		// With its finalizer, it now shows as Terminating for as long as the child does.
		return p.resource.originals.remove(ctx, p.key.namespace, p.key.name, p.cached.UID, metav1.DeletePropagationBackground)
	}
	if err := p.applyMirror(ctx, parent); err != nil || !p.resource.served.UpstreamStatus {
		return err
	}
	return p.pushStatus(ctx, translate.MirrorStatus(p.original, p.live.Unstructured))
}

// crdDeleting reports whether the cache shows that the resource's CRD is being deleted.
func (p *pass) crdDeleting() bool {
	crd := p.upstream.crds.Get("", catalog.CRDName(p.resource.served.GroupResource()))
	return crd != nil && crd.Deleting
}

// findParent returns the upstream object for the child's controller, and whether the child is to be shown.
func (p *pass) findParent(ctx context.Context) (parent *translate.Parent, descends bool, err error) {
	ref := metav1.GetControllerOf(p.live)
	if p.resource.Role == kinds.Claim && ref == nil {
		descends, err = p.showsClaim(ctx)
		return nil, descends, err
	}
	r := p.resourceOf(ref)
	if r == nil {
		return nil, false, nil
	}
	p.declare(p.key, []key{{r.name, p.key.namespace, ref.Name}})
	owner, shown := r.copies.Get(p.live.GetNamespace(), ref.Name), r.originals.Get(p.key.namespace, ref.Name)
	if owner == nil || owner.UID != ref.UID || !p.standsFor(shown, owner) {
		return nil, false, nil
	}
	parent = &translate.Parent{Kind: r.Kind}
	if parent.Object, err = r.originals.load(ctx, shown); err != nil || !p.resource.Revision {
		return parent, true, err
	}
	// A Deployment's controller copies its annotations to the ReplicaSet that has its present template.
	copied, err := r.copies.load(ctx, owner)
	if err != nil {
		return nil, false, err
	}
	parent.Exact = translate.StampOf(copied).Source == translate.StampOf(p.live.Unstructured).Source &&
		generationOf(copied) == strconv.FormatInt(parent.Object.GetGeneration(), 10)
	return parent, true, nil
}

// resourceOf returns the running resource of the kind that a reference names, or nil.
func (s *session) resourceOf(ref *metav1.OwnerReference) *resource {
	if ref == nil {
		return nil
	}
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	all := s.allResources()
	if i := slices.IndexFunc(all, func(r *resource) bool { return r.served.Kind == kind.Kind && r.served.Group == kind.Group }); i >= 0 {
		return all[i]
	}
	return nil
}

// standsFor reports whether an upstream object is the original or the mirror of one in the cluster.
func (s *session) standsFor(upstream, local *watch.Object) bool {
	if s.mirrors(upstream) {
		return upstream.Mirror.UID == local.UID
	}
	return upstream != nil && local.Origin == s.Origin && local.UpstreamUID == upstream.UID
}

// showsClaim reports whether a claim without an owner is a StatefulSet's. It stays shown after that is
// deleted, as in a plain cluster, for as long as the namespace is placed here.
func (p *pass) showsClaim(ctx context.Context) (bool, error) {
	if p.live.GetAnnotations()[api.AnnotationRetained] != "" || p.target.Load().Spec.Draining {
		return false, nil
	}
	p.lingering.set(p.key, true)
	if p.cached != nil && targetOf(p.namespace) == p.Target {
		return true, nil
	}
	for _, r := range p.allResources() {
		if r.ClaimTemplates == "" {
			continue
		}
		for _, o := range r.copies.In(p.live.GetNamespace()) {
			if !strings.Contains(p.key.name, o.Name) || !p.standsFor(r.originals.Get(p.key.namespace, o.Name), o) {
				continue
			}
			if owner, err := r.copies.load(ctx, o); err != nil || madeFrom(r.Kind, owner, p.key.name) {
				return err == nil, err
			}
		}
	}
	return false, nil
}

func (p *pass) applyMirror(ctx context.Context, parent *translate.Parent) error {
	want := p.Mirror(p.resource.Kind, p.live.Unstructured, p.key.namespace, parent, p.original)
	if p.cached == nil {
		// kcp still takes a new object while it deletes the CRD, and then waits for that object to go.
		if deleting, err := p.apiDeleting(ctx); deleting || err != nil {
			return cmp.Or(err, errStale)
		}
		want.Object.SetResourceVersion("1") // so that it only creates; see apply
	} else {
		change := live{p.original, p.cached.Managers}.compare(want)
		if change == (difference{}) {
			return nil
		}
		if change.drift != "" {
			if pause := p.memo.contest.Repair(time.Now()); pause > 0 {
				p.queue.AddAfter(p.key, pause)
				return nil
			}
		}
		want.Object.SetUID(p.cached.UID)
	}
	applied, err := p.resource.originals.apply(ctx, want.Object)
	return p.adopt(applied.Unstructured, p.server.Explain(err))
}

// obeyMirror deletes the child if it was a user who deleted its mirror. The garbage collector does so too
// when the parent has gone, and so does the deletion of an API, a namespace or the workspace.
func (p *pass) obeyMirror(ctx context.Context, parent *translate.Parent) error {
	if p.target.Load().Spec.Paused {
		return nil
	}
	ordered, err := p.confirmOrder(ctx)
	if err != nil {
		return err
	}
	if ordered = ordered && p.holds(p.cached); ordered && parent != nil {
		r := p.resourceOf(metav1.GetControllerOf(p.live))
		owner, err := r.originals.read(ctx, p.key.namespace, parent.Object.GetName())
		if err != nil {
			return err
		}
		owners := p.original.GetOwnerReferences()
		ordered = owner != nil && owner.GetDeletionTimestamp() == nil && (len(owners) == 0 || owners[0].UID == owner.GetUID())
	}
	if !ordered {
		return p.removeMirror(ctx)
	}
	if p.namespace.Deleting {
		// This may be the last finalizer in a Namespace, whose deletion must be seen before it is gone.
		if err := p.reconcile(ctx, namespaceKey(p.key.namespace)); err != nil {
			return err
		}
	}
	return p.resource.copies.remove(ctx, p.live.GetNamespace(), p.key.name, p.live.GetUID(), metav1.DeletePropagationBackground)
}

// removeMirror takes the finalizer off first, so that its own deletion is never taken for an order.
func (p *pass) removeMirror(ctx context.Context) (err error) {
	if p.child() == nil {
		p.forget(p.key)
		*p.memo = memo{}
	}
	if p.cached == nil {
		return nil
	}
	originals := p.resource.originals
	if p.holds(p.cached) {
		_, err = originals.setMetadata(ctx, p.original, "finalizers", p.othersFinalizers(p.original))
	}
	if err == nil && !p.cached.Deleting {
		err = originals.remove(ctx, p.key.namespace, p.key.name, p.cached.UID, metav1.DeletePropagationBackground)
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
