package workload

import (
	"cmp"
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/deletion"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// removal ends copies and lets originals go, each after the live reads that confirm it.
type removal struct {
	confirm        *deletion.Confirm
	deletions      *deletion.Deleter
	volumes        volumes
	sharing        sharing
	target, origin string
}

// deleteFor confirms the reason for which a copy is to go, and deletes it.
func (r removal) deleteFor(ctx context.Context, o *object, reason plan.Reason) error {
	switch reason {
	case plan.Ordered:
		return r.ordered(ctx, o, r.deleteAsOrdered)
	case plan.OriginalGone:
		return r.unvouched(ctx, o, string(reason))
	case plan.Orphaned:
		return r.sweep(ctx, o)
	}
	return r.deleteCopy(ctx, o, string(reason))
}

// ordered carries out a deletion or a move, if a user has ordered it.
func (r removal) ordered(ctx context.Context, o *object, carryOut func(context.Context, *object) error) error {
	// Once a copy is being deleted, its own end can hardly be told from being stopped.
	if o.resource.RunOnce && !o.facts.Original.Deleting && translate.Finished(o.copy.Content) {
		if err := writeStatusIfValid(ctx, o, copyStatus(o)); err != nil {
			return err
		}
	}
	var ordered bool
	err := o.resource.Cluster.PassGateDuring(ctx, o.Name, func() (err error) {
		ordered, err = r.confirm.Order(ctx, o.resource, o.original.Object, o.namespace)
		return err
	})
	switch {
	case err != nil:
		return err
	case !ordered:
		// The finalizer would only hold up the deletion of the API or workspace. The copy stays, as an orphan.
		return removeFinalizer(ctx, o)
	}
	return carryOut(ctx, o)
}

func (r removal) deleteAsOrdered(ctx context.Context, o *object) error {
	if o.original.Deleting && !o.namespace.Deleting && !o.facts.Original.Finalizing {
		return r.deleteAsAsked(ctx, o)
	}
	return r.deleteCopy(ctx, o, "its original was moved, or its Namespace deleted")
}

// deleteAsAsked passes the options of the original's deletion on. The claims go first, while the copy still shows whose they are.
func (r removal) deleteAsAsked(ctx context.Context, o *object) error {
	if err := r.volumes.mark(ctx, o); err != nil {
		return err
	}
	deletion, err := r.deletions.Prepare(ctx, o.original, workspace.Relative{Object: o.copy.Object, Resource: o.resource})
	if err != nil {
		return err
	}
	if deletion.TakesClaims() && translate.DeletesClaims(o.original.Content) {
		if err := r.volumes.delete(ctx, o); err != nil {
			return err
		}
	}
	klog.FromContext(ctx).V(1).Info("Deleting a copy", "resource", o.Resource, "object", klog.KObj(o.copy.Content),
		"because", "its original was deleted", "propagation", deletion.Propagation)
	return deletion.Send(ctx)
}

// recordPolicy is for a deletion that waits for another party's finalizer. By the time that is off, kcp's collector may have
// removed every other sign of how the deletion was meant.
func (r removal) recordPolicy(ctx context.Context, o *object) error {
	if !o.original.Deleting || !o.facts.Original.Finalizing || len(o.resource.PodSpecs) == 0 || o.copy.Deleting {
		return nil
	}
	if record := r.deletions.Options.Record(o.original.Object); record != "" {
		return o.setOriginal(o.resource.Upstream.Annotate(ctx, o.original.Object, api.AnnotationDeletedWith, record))
	}
	return nil
}

// hasten passes on a second deletion of a Pod, such as a forced one.
func (r removal) hasten(ctx context.Context, o *object) error {
	if o.facts.Paused {
		return nil
	}
	return r.deletions.Hasten(ctx, o.original.Object, o.resource, o.copy)
}

// unvouched deletes a copy whose own original is gone, in a workspace that stays.
func (r removal) unvouched(ctx context.Context, o *object, why string) error {
	if err := r.confirmUpstream(ctx, o); errors.Is(err, workspace.ErrWorkspaceDeleting) {
		return nil
	} else if err != nil {
		return err
	}
	return r.deleteCopy(ctx, o, why)
}

func (r removal) retainOrphan(ctx context.Context, o *object) error {
	if err := r.confirmUpstream(ctx, o); err != nil {
		return err
	}
	return r.retain(ctx, o)
}

func (r removal) sweep(ctx context.Context, o *object) error {
	if err := r.confirmUpstream(ctx, o); err != nil {
		return err
	}
	if err := r.volumes.mark(ctx, o); err != nil {
		return err
	}
	if _, err := r.volumes.retain(ctx, o, o.copy.Content); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Sweeping a copy without an original", "resource", o.Resource, "object", klog.KObj(o.copy.Content))
	return r.deleteCopy(ctx, o, string(plan.Orphaned))
}

func (r removal) confirmUpstream(ctx context.Context, o *object) error {
	if err := r.confirm.Staying(ctx); err != nil {
		return err
	}
	if shown := o.resource.Upstream.Get(o.Namespace, o.Name); o.original == nil && shown != nil {
		return queue.ErrStale // A mirror has the name, and is about to go.
	}
	return o.confirmOriginal(ctx)
}

func (r removal) retain(ctx context.Context, o *object) error {
	klog.FromContext(ctx).Info("Retaining a claim", "object", klog.KObj(o.copy.Content))
	return o.setCopy(o.resource.Cluster.Annotate(ctx, o.copy.Object, api.AnnotationRetained, r.target))
}

// deleteCopy deletes in the foreground, so that the copy outlasts its Pods.
func (r removal) deleteCopy(ctx context.Context, o *object, why string) error {
	if err := r.volumes.mark(ctx, o); err != nil {
		return err
	}
	propagation := metav1.DeletePropagationForeground
	if o.resource.Role != kinds.Workload {
		propagation = metav1.DeletePropagationBackground
	}
	klog.FromContext(ctx).V(1).Info("Deleting a copy", "resource", o.Resource, "object", klog.KObj(o.copy.Content), "because", why)
	return o.resource.Cluster.Delete(ctx, o.copy.Object, propagation)
}

// release lets go of an original of which nothing runs here, and takes back what the cluster had put on it,
// unless that is now another's.
func (r removal) release(ctx context.Context, o *object) error {
	if o.Memo.shared.left = true; !o.linked() {
		if err := r.confirmNoCopy(ctx, o); err != nil {
			return err
		}
	}
	if o.facts.Original.Deleting {
		if err := r.confirm.NamespaceSeen(o.namespace); err != nil {
			return err
		}
		if err := r.deletions.Disown(ctx, o.original.Object); err != nil {
			return err
		}
		return r.sharing.release(ctx, o)
	}
	hasData := o.resource.Role == kinds.Claim && o.linked() && bound(o.copy.Object)
	if o.resource.Role != kinds.Claim {
		var err error
		if hasData, err = r.volumes.retain(ctx, o, o.original.Content); err != nil {
			return err
		}
	}
	return o.setOriginal(o.resource.Release(ctx, o.original, translate.Leaving{Target: r.target, HasData: hasData}))
}

// abandon fails a run-once original whose copy is gone.
func (r removal) abandon(ctx context.Context, o *object) error {
	if err := r.confirmNoCopy(ctx, o); err != nil {
		return err
	}
	if err := o.confirmOriginal(ctx); err != nil {
		return err
	}
	status, _ := o.original.Content.Object["status"].(map[string]any)
	if err := fail(ctx, o, status, "has started before, and cluster "+r.target+" has no copy of it"); err != nil || translate.Finished(o.original.Content) {
		return err
	}
	// The kind's schema has no place for an outcome, so no later reconcile will see one.
	if workspace.Holds(o.original.Object, r.target) {
		return r.release(ctx, o)
	}
	return queue.Problemf(api.ReasonStarted, "it has started before, and is not run again: create it anew")
}

// confirmNoCopy checks that the cluster has no copy of this original. An apply whose answer was lost can
// have made one that the cache has yet to see.
func (r removal) confirmNoCopy(ctx context.Context, o *object) error {
	copies := o.resource.Cluster
	found, err := copies.Fetch(ctx, o.Namespace, o.Name)
	if err != nil || !workspace.Linked(o.original.Object, found) {
		return err
	}
	if !copies.Labelled(found) {
		// Someone has taken its label off. With the label back, it goes like any other.
		_, err = copies.Label(ctx, found, api.LabelOrigin, r.origin)
	}
	return cmp.Or(err, queue.ErrStale)
}

// removeFinalizer takes the agent's finalizer off the original, and changes nothing else.
func removeFinalizer(ctx context.Context, o *object) error {
	o.Memo.shared.left = true
	return o.setOriginal(o.resource.Upstream.SetMetadata(ctx, o.original.Object, "finalizers", workspace.FinalizersWithout(o.original.Object, o.facts.Target)))
}

// releaseCopy takes the agent's finalizer off a run-once copy.
func releaseCopy(ctx context.Context, o *object) error {
	if !workspace.Holds(o.copy.Object, o.facts.Target) {
		return nil
	}
	ctx = o.resource.Cluster.Ungated(ctx) // This belongs to reporting an outcome, which a pause does not stop.
	return o.setCopy(o.resource.Cluster.SetMetadata(ctx, o.copy.Object, "finalizers", workspace.FinalizersWithout(o.copy.Object, o.facts.Target)))
}
