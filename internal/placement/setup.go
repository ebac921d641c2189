// Package placement decides in which clusters workloads run, and moves them between clusters.
//
// Package decision holds every rule, as pure functions. The controller here gathers the facts on a unit, stores what the
// decision asks for on that unit, and keeps the verdict. Syncing asks Locate where each original is to run, and does the rest.
package placement

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/capacity"
	"github.com/kcp-syncer/syncer/internal/placement/fence"
	"github.com/kcp-syncer/syncer/internal/report"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// roomLag is how old the reported room may be in a workspace that has no Placement.
const roomLag = 10 * time.Second

// Config is what placement needs of the agent, and of other features.
type Config struct {
	// Capacity and Fence are shared by all workspaces of the agent.
	Capacity *capacity.Tracker
	Fence    *fence.Fence
	APIs     workspace.Installer
}

// Placer is what other features can ask of the placement of one workspace.
type Placer struct {
	*Fleet
	views *workspace.Views
	units *controller
	drain *forecaster
}

// Setup starts the placement of one workspace.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, c Config) *Placer {
	fleet := newFleet(ctx, views, reporter, c.APIs)
	units := newController(ctx, views, reporter, fleet, c.Capacity)
	statuses, services := newStatuses(views, reporter, fleet), newServices(views, reporter, fleet)
	p := &Placer{Fleet: fleet, views: views, units: units, drain: newForecaster(reporter, units)}

	views.Resources.Upstream.Add(ctx, units.originalChanged, services.originalChanged, func(c workspace.ResourceChange) { statuses.unitChanged(c.Change.Change) })
	views.Resources.Cluster.Add(ctx, units.copyChanged)
	views.Upstream.Namespaces.OnChange(ctx, units.namespaceChanged, statuses.unitChanged)
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](units.addAll))
	views.Resources.Upstream.Add(ctx, p.drain.originalChanged)
	views.Upstream.Namespaces.OnChange(ctx, watch.Call[watch.Change](p.drain.trigger))
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](p.drain.trigger))
	// Every Pod of the cluster changes the room, and a workspace without Placements need not hear of that.
	followRoom := sync.OnceFunc(func() {
		c.Capacity.Changes.Add(ctx, watch.Call[struct{}](units.jobs.roomChanged, reporter.Status.AmountChanged))
	})
	fleet.changes.Add(ctx, watch.Call[struct{}](units.addAll, statuses.trigger, p.drain.trigger, func() {
		if fleet.hasPlacements() {
			followRoom()
		}
	}))
	units.verdicts.changes.Add(ctx, watch.Call[workspace.Ref](reporter.Status.Changed))
	reporter.Status.AddPart(func(d *report.Draft) { p.fillStatus(d, c.Capacity) })

	origin := views.Translator.Origin
	reporter.Status.Heard.Add(ctx, func(sent time.Time) { c.Fence.Heard(origin, sent) })
	views.Target.Edits.Add(ctx, func(spec api.Switches) { c.Fence.Pause(origin, spec.Paused) })
	c.Fence.Heard(origin, fence.HeardAtStart(views.Target.Get().Status.LastHeartbeatTime.Time, time.Now()))
	c.Fence.Pause(origin, views.Target.Spec().Paused)

	reinstall := report.ChoreQueue(reporter, 1, func(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error {
		return c.APIs.InstallLate(ctx, api.PlacementCRD())
	})
	views.Upstream.CRDs.OnChange(ctx, func(change watch.Change) {
		if change.After == nil && change.Before.Name == api.Placements.GroupResource().String() {
			reinstall.Add(struct{}{})
		}
	})
	fleet.start(ctx)
	return p
}

// OnMove calls a function for each unit whose objects may have to run elsewhere than before, although its label is the same.
func (p *Placer) OnMove(ctx context.Context, moved func(unit workspace.Ref)) {
	p.units.verdicts.changes.Add(ctx, moved)
}

// AddCheck lets a feature say why it would start no workload in a namespace now. This cluster then accepts no move of anything in that
// namespace. A feature calls it in its Setup.
func (p *Placer) AddCheck(check func(namespace string) error) {
	p.units.checks = append(p.units.checks, check)
}

// RehearseWith names the function by which this cluster tries a unit before it accepts a move. A feature calls it in its Setup.
func (p *Placer) RehearseWith(rehearsal func(ctx context.Context, originals []workspace.Ref, chosen marks.Placed) error) {
	p.units.rehearsal = rehearsal
}

// fillStatus tells the other agents what this one can take, and what is pinned here.
func (p *Placer) fillStatus(d *report.Draft, tracker *capacity.Tracker) {
	lag := roomLag
	if d.RoomMatters = p.hasPlacements(); d.RoomMatters {
		lag = 0
	}
	d.Capacity, d.Allocatable, d.Room = tracker.Totals(lag)
	self := p.self()
	d.Protocol, d.Placement = self.Protocol, &api.TargetPlacement{TakesPart: self.TakesPart}
	if !self.Removing { // An agent of an earlier release overlooks that switch unless the cluster drains too.
		d.Placement.Syncs = self.Syncs
	}
	d.Placement.Pinned, d.Placement.Keeps = p.units.verdicts.pinned(self.Name)
	if self.Draining && !self.Removing {
		d.Left.Moving = p.units.verdicts.awaited()
	}
	if d.Home != nil {
		d.Placement.Drain = p.drain.latest.Load()
	}
	if !self.TakesPart {
		d.AddCondition(metav1.Condition{
			Type: api.ConditionPlacement, Status: metav1.ConditionFalse, Reason: "SomeNamespaces",
			Message: "With --namespaces the agent sees no other cluster, and no Placement chooses this one.",
		})
	}
}
