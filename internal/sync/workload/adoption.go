package workload

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// adopt updates an orphan to be the copy of a new original of its name, so that no Pod restarts needlessly. It replaces the orphan
// only if the cluster would take the original as a new object, but not as an update, or if the update would cost claims: a manifest
// that leaves out the replicas is no order to scale down.
func (c *Controller) adopt(ctx context.Context, o *object) error {
	want, err := c.down.translation.translate(ctx, o)
	if err != nil {
		return err
	}
	if err := c.removal.confirmUpstream(ctx, o); err != nil {
		return err
	}
	if _, refusal := o.resource.Cluster.Try(ctx, want.Object, o.copy.Object); refusal == nil && !translate.DropsClaims(o.copy.Content, want.Object) {
		return c.down.sync(ctx, o)
	} else if refusal != nil && !apierrors.IsInvalid(refusal) {
		return workspace.Refusal(want.Object, o.resource.Cluster.Server.Explain(refusal))
	}
	fresh, err := c.down.translation.draft(ctx, o)
	if err != nil {
		return err
	}
	if _, refusal := o.resource.Cluster.Try(ctx, fresh.Object, nil); apierrors.IsInvalid(refusal) {
		return workspace.Refusal(fresh.Object, refusal)
	}
	return c.removal.unvouched(ctx, o, "its original was created anew, with a change that the copy cannot take")
}
