package onboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/onboard/decision"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// contestTime is the least time between two writes over the record of another home, whose onboard may write its own back.
const contestTime = time.Minute

// keepSelection tells the agent whether to drain the workspace. That goes through the home, where no tenant can undo it.
func (m *members) keepSelection(ctx context.Context, v *visit, c *cluster) error {
	entry := m.home.entry(c.Name, v.name)
	if !entry.Live() || c.fault != nil || entry.Unselected != v.selected.Has(c.Name) {
		return nil
	}
	entry.Unselected = !entry.Unselected
	return m.home.leave(ctx, c.Name, *entry)
}

// keepTarget gives the workspace a cluster's SyncTarget, with the home's switches and labels. It returns nil if there is to be none.
func (m *members) keepTarget(ctx context.Context, v *visit, c *cluster) (*api.SyncTarget, error) {
	targets, cached := v.apis.targets, v.apis.targets.Get("", c.Name)
	have := decode[api.SyncTarget](cached)
	// A mistake in the home's settings must not drain every workspace.
	order := decision.Order{Home: m.home.name, Target: c.SyncTarget, Selected: v.selected.Has(c.Name) || c.fault != nil && (have == nil || !have.FromHome().Unselected)}
	_, wasDrained := v.drained.Load(c.Name)
	switch {
	case have == nil && cached != nil:
		return nil, fmt.Errorf("its SyncTarget %s is malformed: correct or delete it", c.Name)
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
	if other := have.FromHome().Home; other != "" && other != order.Home {
		if time.Since(v.contested[c.Name]) < contestTime {
			return have, fmt.Errorf("the home with the logical cluster %q also keeps its SyncTarget %s: take the cluster out of one home", other, c.Name)
		}
		v.contested[c.Name] = time.Now()
	}
	return have, amend(ctx, m, v, targets, cached, have, decision.Impose(have, order))
}

// amend writes a change in its turn. A change in the home concerns every workspace, and hundreds of writes at once would keep kcp
// from answering anyone, onboard's own renewal of its Lease included.
func amend[T any](ctx context.Context, m *members, v *visit, client apply.Client, cached *watch.Object, have, next *T) error {
	if equality.Semantic.DeepEqual(have, next) {
		return nil
	} else if err := m.takeTurn(ctx, v, max(repairWeight, m.weightOf(v))); err != nil {
		return err
	}
	return apply.Amend(ctx, client, cached, have, next)
}

// keepPlacements copies the home's Placements, and deletes the copies of those that the home no longer has.
func (m *members) keepPlacements(ctx context.Context, v *visit) (err error) {
	copies := v.apis.placements
	takenOver := slices.ContainsFunc(v.apis.targets.All(), func(o *watch.Object) bool {
		return decision.TakenOver(cmp.Or(decode[api.SyncTarget](o), &api.SyncTarget{}))
	})
	for _, o := range m.home.placements.All() {
		cached := copies.Get("", o.Name)
		var failure error
		switch original, have := decode[api.Placement](o), decode[api.Placement](cached); {
		case original == nil || have == nil && cached != nil:
			failure = errors.New("it is malformed, in the home or in the workspace")
		case have == nil:
			_, failure = apply.CreateTyped(ctx, copies, decision.CopyOf(original, nil, m.home.name, takenOver))
		default:
			failure = m.replaceSpec(ctx, v, cached, have.Spec, decision.CopyOf(original, have, m.home.name, takenOver).Spec)
		}
		if failure = staleIfExists(failure); failure != nil {
			err = queue.Worst(err, fmt.Errorf("copying the Placement %s: %w", o.Name, failure))
		}
	}
	for _, o := range copies.All() {
		if from, _ := o.Mark(api.AnnotationFromHome); from == m.home.name && m.home.placements.Get("", o.Name) == nil && !o.Deleting {
			err = queue.Worst(err, copies.Delete(ctx, o, metav1.DeletePropagationBackground))
		}
	}
	return err
}

// replaceSpec writes a Placement's spec whole. A merge patch would lose each null in an override.
func (m *members) replaceSpec(ctx context.Context, v *visit, cached *watch.Object, have, next api.PlacementSpec) error {
	if equality.Semantic.DeepEqual(have, next) {
		return nil
	} else if err := m.takeTurn(ctx, v, max(repairWeight, m.weightOf(v))); err != nil {
		return err
	}
	type operation struct {
		Op    string            `json:"op"`
		Path  string            `json:"path"`
		Value api.PlacementSpec `json:"value"`
	}
	_, err := apply.Patch(ctx, v.apis.placements, cached, []operation{{"add", "/spec", next}})
	return err
}
