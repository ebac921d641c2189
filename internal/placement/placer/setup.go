package placer

import (
	"cmp"
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/fence"
	"github.com/kcp-syncer/syncer/internal/placement/room"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// roomLag is how old the room may be where no Placement goes by it.
const roomLag = 10 * time.Second

// Placer is what other features can ask of the placement of one workspace.
type Placer struct {
	Fleet *Fleet
	Moves *Moves
}

// Setup starts the placement of one workspace. The room and the fence are the whole agent's.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, free *room.Room, fenced *fence.Fence) Placer {
	p := Placer{Fleet: NewFleet(ctx, views), Moves: &Moves{}}
	watcher, units := NewWatcher(ctx, views, reporter, p), NewTriggers(ctx, views, reporter, p, free)
	placements, services := NewReporter(views, reporter, p), NewServices(views, reporter, p)

	views.Resources.Upstream.Add(ctx, units.OriginalChanged, services.OriginalChanged, func(c workspace.ResourceChange) { placements.UnitChanged(c.Change.Change) })
	views.Upstream.Namespaces.OnChange(ctx, units.NamespaceChanged, placements.UnitChanged)
	views.Target.Edits.Add(ctx, watch.Call[api.SyncTargetSpec](units.AddAll))
	watcher.Changes.Add(ctx, watch.Call[struct{}](units.AddAll, placements.Trigger, views.Health.Changed))
	p.Moves.Asked.Add(ctx, units.Add)
	p.Moves.Changes.Add(ctx, watch.Call[workspace.Ref](reporter.Status.Changed))
	// Every Pod of the cluster changes the room, and most workspaces need not hear of that.
	watcher.FirstPlacement = sync.OnceFunc(func() { free.Changes.Add(ctx, watch.Call[struct{}](units.RoomChanged, reporter.Status.AmountChanged)) })

	origin := views.Translator.Origin
	reporter.Status.Heard.Add(ctx, func(sent time.Time) { fenced.Heard(origin, sent) })
	views.Target.Edits.Add(ctx, func(spec api.SyncTargetSpec) { fenced.Pause(origin, spec.Paused) })
	fenced.Heard(origin, plan.HeardAtStart(views.Target.Get().Status.LastHeartbeatTime.Time, time.Now()))
	fenced.Pause(origin, views.Target.Spec().Paused)

	reporter.Status.AddPart(func(d *report.Draft) { p.fillStatus(d, views, free) })
	return p
}

func (p Placer) fillStatus(d *report.Draft, views *workspace.Views, free *room.Room) {
	d.Unreadable, d.RoomMatters = cmp.Or(d.Unreadable, p.Fleet.Known()), len(p.Fleet.Policies()) > 0
	lag := roomLag
	if d.RoomMatters {
		lag = 0
	}
	d.Capacity, d.Allocatable, d.Room = free.Totals(lag)
	d.Placement = &api.TargetPlacement{TakesPart: p.Fleet.TakesPart()}
	d.Placement.Pinned, d.Placement.Keeps = p.Moves.Pinned(views.Target.Name)
	for _, wanted := range views.Resources.Wanted().All {
		if wanted.Synced && wanted.Err == nil && views.Health.Of(wanted.Name) == nil {
			d.Placement.Syncs = append(d.Placement.Syncs, wanted.Name)
		}
	}
	if p.Fleet.Narrow {
		d.AddCondition(metav1.Condition{
			Type: api.ConditionPlacement, Status: metav1.ConditionFalse, Reason: "SomeNamespaces",
			Message: "With --namespaces the agent sees no other cluster. It takes no part in Placements, and does not check a move before it starts.",
		})
	}
}
