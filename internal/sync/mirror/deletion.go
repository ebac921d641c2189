package mirror

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// deleteChild does so, with the options of the mirror's deletion, if that was a user's order. The garbage collector deletes a
// mirror too when its controller has gone, and so does the deletion of an API or the workspace.
func (c *Controller) deleteChild(ctx context.Context, p *pair) error {
	ordered, err := c.confirm.Order(ctx, p.resource, p.mirror.Object, p.namespace)
	if ordered {
		ordered, err = c.controllerStays(ctx, p)
	}
	if err != nil {
		return err
	} else if !ordered {
		return c.hide(ctx, p)
	}
	if err := c.confirm.NamespaceSeen(p.namespace); err != nil {
		return err
	}
	if !p.mirror.Deleting { // The cluster is being removed.
		return p.resource.Cluster.Delete(ctx, p.child.Object, metav1.DeletePropagationForeground)
	}
	deletion, err := c.deletions.Prepare(ctx, p.mirror, workspace.Relative{Object: p.child.Object, Resource: p.resource})
	if err == nil {
		err = c.deletions.Disown(ctx, p.mirror.Object)
	}
	if err != nil {
		return err
	}
	return deletion.Send(ctx)
}

// controllerStays is true for a mirror that needs none: it has no controller, or that has let go of the child, and users have
// given the mirror other owners.
func (c *Controller) controllerStays(ctx context.Context, p *pair) (bool, error) {
	ref := translate.ParentAmong(p.mirror.Owners())
	if ref == nil && p.owner != nil {
		return ownerStays(ctx, p.parent.Resource, p.Namespace, metav1.OwnerReference{Name: p.owner.Name, UID: p.owner.UID})
	} else if ref == nil || p.owner == nil && len(p.mirror.Owners()) > 1 {
		return true, nil
	}
	r, err := c.observer.resources.OfKind(ref.APIVersion, ref.Kind)
	if r == nil {
		return err == nil, err
	}
	return ownerStays(ctx, r, p.Namespace, *ref)
}
