package target

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// roomLag is how old the room may be where no Placement goes by it.
const roomLag = 10 * time.Second

// Sources are the facts that other controllers have.
type Sources struct {
	Kubernetes func() string
	// Nodes returns the sums over them.
	Nodes func(lag time.Duration) (capacity, allocatable, room corev1.ResourceList)
	Brake func() error
	// Bindings counts the RoleBindings that have the agent's finalizer.
	Bindings func() int
	// Twins counts what the agent has written for webhooks.
	Twins          func() int
	Webhooks       func() Webhooks
	NameServer     func() plan.NameServerState
	NameServerPort func() int
	// Lacking says why a feature is off that nothing else depends on.
	Lacking func() error
}

// Observer returns the function that gathers a workspace's Facts.
func Observer(w *workspace.Workspace, s Sources) func() Facts {
	return func() Facts {
		target := w.Target.Get()
		f := Facts{
			Target: w.Target.Name, Spec: target.Spec, Generation: target.Generation, ClusterID: w.Target.ClusterID, Origin: w.Translator.Origin, Kubernetes: s.Kubernetes(),
			Failures: w.Failures.List(), Unreadable: cmp.Or(w.Health.Fault(), w.Fleet.Known()), Hidden: w.Health.Hidden(), Lacking: s.Lacking(), Gaps: w.Gaps.List(),
			Orphans: w.Orphans.Count(), OrphanGrace: w.Options.OrphanGrace.Duration, Brake: s.Brake(), Webhooks: s.Webhooks(),
			NameServer: s.NameServer(), NameServerPort: s.NameServerPort(),
		}
		f.Restored, f.Pending, f.RestoreFound = target.Annotations[api.AnnotationRestorePending], w.Target.Pending.List(), w.Fleet.Clusters().RestoreFound()
		f.Placement.TakesPart, f.Chosen = w.Fleet.TakesPart(), len(w.Fleet.Policies()) > 0
		lag := roomLag
		if f.Chosen {
			lag = 0
		}
		f.Capacity, f.Allocatable, f.Room = s.Nodes(lag)
		f.Narrow = w.Fleet.Narrow
		f.Placement.Pinned, f.Placement.Keeps = w.Moves.Pinned(w.Target.Name)
		for _, wanted := range w.Wanted().All {
			resource := Resource{Name: wanted.Name, Err: cmp.Or(wanted.Err, w.Health.Of(wanted.Name)), Denied: w.Health.Denied(wanted.Name)}
			if r := w.Resources.Get(wanted.Name); r != nil {
				resource.Served = r.Served
			}
			if f.Resources = append(f.Resources, resource); wanted.Synced && resource.Err == nil {
				f.Placement.Syncs = append(f.Placement.Syncs, wanted.Name)
			}
		}
		slices.SortFunc(f.Resources, func(a, b Resource) int { return cmp.Compare(a.Name, b.Name) })
		if f.Spec.Draining {
			f.Left = left(w, s)
		}
		return f
	}
}
