package target

import (
	"cmp"
	"slices"

	"github.com/kcp-syncer/syncer/internal/controller"
)

// Sources are the facts that other controllers have.
type Sources struct {
	Kubernetes func() string
	Capacity   *Capacity
	Brake      func() error
	// Bindings counts the RoleBindings that have the agent's finalizer.
	Bindings func() int
	// Twins counts what the agent has written for webhooks.
	Twins    func() int
	Webhooks func() Webhooks
	// Lacking says why a feature is off that nothing else depends on.
	Lacking func() error
}

// Observer returns the function that gathers a workspace's Facts.
func Observer(w *controller.Workspace, s Sources) func() Facts {
	return func() Facts {
		target := w.Target.Get()
		f := Facts{
			Spec: target.Spec, Generation: target.Generation, ClusterID: w.Target.ClusterID, Origin: w.Translator.Origin, Kubernetes: s.Kubernetes(),
			Failures: w.Failures.List(), Unreadable: w.Health.Err(), Lacking: s.Lacking(), Gaps: w.Gaps.List(),
			Orphans: w.Orphans.Count(), OrphanGrace: w.Options.OrphanGrace.Duration, Brake: s.Brake(), Webhooks: s.Webhooks(),
		}
		f.Capacity, f.Allocatable = s.Capacity.total()
		for _, wanted := range w.Wanted().All {
			resource := Resource{Name: wanted.Name, Err: cmp.Or(wanted.Err, w.Health.Of(wanted.Name))}
			if r := w.Resources.Get(wanted.Name); r != nil {
				resource.Served = r.Served
			}
			f.Resources = append(f.Resources, resource)
		}
		slices.SortFunc(f.Resources, func(a, b Resource) int { return cmp.Compare(a.Name, b.Name) })
		if f.Spec.Draining {
			f.Left = left(w) + s.Bindings() + s.Twins()
		}
		return f
	}
}

// left counts what a drain still has to remove. Orphans are not waited for: no drain removes them, or their namespaces.
func left(w *controller.Workspace) (count int) {
	for _, r := range w.Resources.All() {
		for _, o := range r.Upstream.All() {
			if controller.Holds(o, w.Target.Name) {
				count++
			}
		}
	}
	for _, o := range w.Cluster.Namespaces.All() {
		if w.Cluster.Namespaces.Applied(o) && !o.Deleting && controller.RetainedIn(o) == "" && w.Orphans.Count() == 0 {
			count++
		}
	}
	return count
}
