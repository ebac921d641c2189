package workload

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// budgetDelay makes one look at a namespace's disruption budgets of the changes that come together.
const budgetDelay = 100 * time.Millisecond

// shareBudget returns the original of a disruption budget with this cluster's share, where a Placement splits replicas.
func shareBudget(ctx context.Context, resources *workspace.Resources, budget *object, source *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if err := resources.Started(); err != nil {
		return nil, err
	}
	withPods := slices.DeleteFunc(resources.All(), func(r *workspace.Resource) bool { return !r.Synced || len(r.PodSpecs) == 0 })
	// Every cluster must go through the workloads in the same order.
	slices.SortFunc(withPods, func(a, b *workspace.Resource) int { return cmp.Compare(a.Name, b.Name) })
	var workloads []translate.Workload
	for _, r := range withPods {
		if err := workspace.Listed(r.Upstream, budget.Namespace); queue.Quiet(err) {
			return nil, err // A resource that cannot be listed at all must not leave the Pods without a budget.
		}
		originals := slices.DeleteFunc(r.Upstream.In(budget.Namespace), func(o *watch.Object) bool { return !isHeldOriginal(o) })
		slices.SortFunc(originals, func(a, b *watch.Object) int { return cmp.Compare(a.Name, b.Name) })
		for _, o := range originals {
			whole, err := r.Upstream.Load(ctx, o)
			if err != nil {
				return nil, err
			}
			workloads = append(workloads, translate.Workload{Kind: r.Kind, Original: whole.Content, Share: shareOf(o, budget)})
		}
	}
	return translate.WithBudgetShare(source, workloads), nil
}

func isHeldOriginal(o *watch.Object) bool {
	return o != nil && !o.Deleting && workspace.MirrorOf(o) == nil && len(api.Holders(o.Finalizers)) > 0
}

// shareOf returns the function that gives this cluster's share of a workload's replicas. They are shared among the clusters that
// hold the workload, so one that has data is whole in one cluster.
func shareOf(o *watch.Object, budget *object) func(int64) int64 {
	label, target, holders := workspace.LabelOf(o).Or(workspace.LabelOf(budget.namespace)), budget.facts.Target, api.Holders(o.Finalizers)
	placed := label.Placed()
	if label.Choice == "" {
		placed = budget.location.Placed // A move is held back, and the clusters keep the weights that they had.
	}
	return func(replicas int64) int64 {
		switch {
		case !workspace.Holds(o, target):
			return 0
		case placed.Splits() && len(holders) > 1:
			return placed.Only(holders).Share(replicas, o.Namespace+"/"+o.Name, target)
		}
		return replicas
	}
}

// wakeBudgets queues the disruption budgets that several clusters hold, when a workload in their namespace changes. An operator's
// Pod that comes, goes or changes sides queues them all, since its owner may have been scaled.
func (t *Triggers) wakeBudgets(c workspace.ResourceChange) {
	counted := c.Resource.IsPod && (isOperatorsPod(c.Before) || isOperatorsPod(c.After)) && changesCount(c.Change.Change)
	if len(c.Resource.PodSpecs) == 0 || !counted && !isHeldOriginal(c.Before) && !isHeldOriginal(c.After) {
		return
	}
	for _, r := range t.observer.resources.All() {
		if !r.Budget {
			continue
		}
		for _, budget := range r.Upstream.In(c.Namespace) {
			if counted || len(api.Holders(budget.Finalizers)) > 1 {
				t.Workloads.AddAfter(workspace.Ref{Resource: r.Name, Namespace: c.Namespace, Name: budget.Name}, budgetDelay)
			}
		}
	}
}

func changesCount(c watch.Change) bool {
	differs := func(path string) bool { return c.Before.Text(path) != c.After.Text(path) }
	return c.CameOrWent() || slices.ContainsFunc([]string{"metadata.labels", "metadata.ownerReferences", "metadata.deletionTimestamp"}, differs)
}
