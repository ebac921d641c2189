package onboard

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/onboard/decision"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
)

// keepTarget gives the workspace a cluster's SyncTarget, with the home's switches and labels. It returns nil if there is to be none.
func (m *members) keepTarget(ctx context.Context, v *visit, c *cluster) (*api.SyncTarget, error) {
	targets, cached := v.apis.targets, v.apis.targets.Get("", c.Name)
	have := decode[api.SyncTarget](cached)
	// A mistake in the home's settings must not drain every workspace.
	order := decision.Order{Home: m.home.name, Target: c.SyncTarget, Selected: v.selected.Has(c.Name) || c.fault != nil && (have == nil || !have.FromHome().Unselected)}
	_, wasDrained := v.drained.Load(c.Name)
	switch {
	case have == nil && !order.Selected && wasDrained:
		return nil, m.recordDeletion(ctx, v, c) // That is how unregister ends.
	case have == nil:
		created, err := apply.CreateTyped(ctx, targets, decision.Impose(&api.SyncTarget{
			TypeMeta: metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: api.SyncTargetKind}, ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		}, order))
		if err != nil {
			return nil, staleIfExists(err)
		}
		return decode[api.SyncTarget](created.Object), nil
	case cached.Deleting: // A finalizer would keep the agent out for good.
		_, err := targets.SetMetadata(ctx, cached, "finalizers", nil)
		return nil, cmp.Or(err, queue.ErrStale)
	}
	return have, apply.Amend(ctx, targets, cached, have, decision.Impose(have, order))
}

// keepPlacements copies the home's Placements, and deletes the copies of those that the home no longer has.
func (m *members) keepPlacements(ctx context.Context, v *visit) (err error) {
	copies := v.apis.placements
	for _, o := range m.home.placements.All() {
		cached := copies.Get("", o.Name)
		have := decode[api.Placement](cached)
		want := decision.CopyOf(decode[api.Placement](o), have, m.home.name)
		var failure error
		if have == nil {
			_, failure = apply.CreateTyped(ctx, copies, want)
		} else {
			failure = apply.Amend(ctx, copies, cached, have, want)
		}
		if failure = staleIfExists(failure); failure != nil {
			err = queue.Worst(err, fmt.Errorf("copying the Placement %s: %w", o.Name, failure))
		}
	}
	for _, o := range copies.All() {
		if m.home.placements.Get("", o.Name) == nil && !o.Deleting && decode[api.Placement](o).Annotations[api.AnnotationFromHome] == m.home.name {
			err = queue.Worst(err, copies.Delete(ctx, o, metav1.DeletePropagationBackground))
		}
	}
	return err
}
