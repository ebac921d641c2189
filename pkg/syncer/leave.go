package syncer

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// obey carries out a deletion or a move, if it is an order.
func (p *pass) obey(ctx context.Context, action plan.Action) error {
	// Once a copy is being deleted, its own end can hardly be told from being stopped.
	if p.resource.RunOnce && !p.facts.Original.Deleting && translate.Finished(p.live.Unstructured) {
		if err := p.writeStatus(ctx, p.copyStatus()); err != nil && !apierrors.IsInvalid(err) {
			return err
		}
	}
	ordered, err := p.confirmOrder(ctx)
	switch {
	case err != nil:
		return err
	case !ordered:
		// The finalizer would only hold up the deletion of the API or workspace. The copy stays, as an orphan.
		return p.adopt(p.resource.originals.setMetadata(ctx, p.original, "finalizers", p.othersFinalizers(p.original)))
	case action == plan.Retain:
		return p.retain(ctx)
	}
	return p.removeCopy(ctx, "its original was deleted or moved")
}

// replace deletes the copy of an earlier original, so that the next pass can make the present one's.
func (p *pass) replace(ctx context.Context) error {
	if err := p.confirmStaying(ctx); err != nil {
		return err
	}
	if err := p.confirmOriginal(ctx); err != nil {
		return err
	}
	if _, err := p.translate(ctx); err != nil {
		return err // The old copy runs until there can be a new one.
	}
	return p.removeCopy(ctx, "its original was created anew")
}

func (p *pass) drop(ctx context.Context) error { return p.removeCopy(ctx, "nothing needs it") }

// removeCopy deletes in the foreground, so that the copy outlasts its Pods. It passes on no grace period:
// upstream's is always zero, and the cluster then takes the Pod's own.
func (p *pass) removeCopy(ctx context.Context, why string) error {
	propagation := metav1.DeletePropagationForeground
	if p.resource.Role != kinds.Workload {
		propagation = metav1.DeletePropagationBackground
	}
	klog.FromContext(ctx).V(1).Info("Deleting a copy", "resource", p.key.resource, "object", klog.KObj(p.live), "because", why)
	return p.resource.copies.remove(ctx, p.live.GetNamespace(), p.key.name, p.live.GetUID(), propagation)
}

// release lets go of an original of which nothing runs here, and takes back what the cluster had put on it.
func (p *pass) release(ctx context.Context) error {
	if !p.linked() {
		if err := p.confirmNoCopy(ctx); err != nil {
			return err
		}
	}
	if p.facts.Original.Deleting {
		// This may be the last finalizer in a Namespace, whose deletion must be seen before it is gone.
		if p.namespace.Deleting {
			if err := p.reconcile(ctx, namespaceKey(p.key.namespace)); err != nil {
				return err
			}
		}
		return p.adopt(p.resource.originals.setMetadata(ctx, p.original, "finalizers", p.othersFinalizers(p.original)))
	}

	hasData, err := p.keepsData(ctx)
	if err != nil {
		return err
	}
	if !p.resource.RunOnce {
		if err := p.writeStatus(ctx, nil); err != nil && !apierrors.IsInvalid(err) {
			return err
		}
	}
	released := translate.ShowAllocated(p.resource.Kind, p.original, nil)
	if released == nil {
		released = p.original.DeepCopy()
	}
	if hasData {
		_ = unstructured.SetNestedField(released.Object, p.Target, "metadata", "annotations", api.AnnotationRetained)
	}
	released.SetFinalizers(p.othersFinalizers(released))
	return p.amend(ctx, released)
}
