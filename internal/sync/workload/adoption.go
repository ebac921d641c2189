package workload

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// adopt updates an orphan to be the copy of a new original of its name, so that no Pod restarts needlessly, or else replaces it.
func (c *Controller) adopt(ctx context.Context, o *object) error {
	want, err := c.down.translate(ctx, o)
	if err != nil {
		return err
	}
	if err := c.removal.confirmUpstream(ctx, o); err != nil {
		return err
	}
	switch replace, err := c.mustReplace(ctx, o, want); {
	case err != nil:
		return err
	case replace:
		return c.removal.unvouched(ctx, o, "its original was created anew, with a change that the copy cannot take")
	}
	return c.down.converge(ctx, o, want)
}

// mustReplace asks the cluster by dry runs. An orphan is replaced only if the cluster would take the original as a new object but not
// as an update, or if the update would cost claims: a manifest that leaves out the replicas is no order to scale down.
func (c *Controller) mustReplace(ctx context.Context, o *object, want *translate.Copy) (bool, error) {
	copies := o.resource.Cluster
	_, refusal := copies.Try(ctx, want.Object, o.copy.Object)
	if refusal == nil && !translate.DropsClaims(o.copy.Content, want.Object) {
		return false, nil
	} else if refusal != nil && !apierrors.IsInvalid(refusal) {
		return false, workspace.Refusal(want.Object, copies.Server.Explain(refusal))
	}
	// want keeps values of the orphan's, which a new copy would not have.
	fresh, err := c.down.translation.draft(ctx, o)
	if err != nil {
		return false, err
	}
	if _, refusal := copies.Try(ctx, fresh.Object, nil); apierrors.IsInvalid(refusal) {
		return false, workspace.Refusal(fresh.Object, refusal)
	}
	return true, nil
}
