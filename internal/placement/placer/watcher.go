package placer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// silenceCheck is how often the clock is read for clusters that fall silent.
const silenceCheck = time.Second

// Watcher runs the caches of the Fleet, and tells apart from heartbeats what has really changed in it. Its queue has one key.
type Watcher struct {
	*queue.Queue[struct{}, struct{}]
	// Changes hears of all that bears on a choice.
	Changes watch.Listeners[struct{}]

	// FirstPlacement is called when the workspace has one, and perhaps again. It is set before Start.
	FirstPlacement func()

	fleet  *Fleet
	target *workspace.Target

	all, peers string
}

// NewWatcher returns one that starts the caches for the context.
func NewWatcher(ctx context.Context, views *workspace.Views, reporter *report.Reporter, peers Placer) *Watcher {
	c := &Watcher{fleet: peers.Fleet, target: views.Target}
	c.Queue = report.PeriodicQueue(reporter, c.Reconcile)
	peers.Fleet.Events.Add(ctx, c.Add)
	peers.Fleet.Start(ctx)
	c.Add(struct{}{})
	return c
}

// Reconcile compares the Fleet with how it last was.
func (c *Watcher) Reconcile(_ context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	if c.fleet.Known() == nil {
		c.compare(turn)
	}
	return nil
}

func (c *Watcher) compare(turn *queue.Turn[struct{}]) {
	fleet, policies := c.fleet.Clusters(), c.fleet.Policies()
	if len(policies) > 0 {
		c.FirstPlacement()
	}
	all, peers := describe(c.target.Name, fleet, policies)
	if all = fmt.Sprint(all, c.fleet.TakesPart()); all != c.all {
		c.all = all
		c.Changes.Notify(struct{}{})
	}
	if peers != c.peers {
		c.peers = peers
		c.fleet.peers.Notify(struct{}{})
	}
	if len(fleet) > 1 {
		turn.After(silenceCheck)
	}
}

func describe(target string, fleet placement.Fleet, policies map[string]*placement.Policy) (all, peers string) {
	names := slices.Sorted(maps.Keys(policies))
	for _, name := range names {
		all += fmt.Sprintln(name, policies[name].PlacementSpec)
	}
	for _, c := range fleet {
		steady := *c
		steady.Room, steady.Silent, steady.Heartbeat = nil, 0, time.Time{}
		all += fmt.Sprintln(steady)
		for _, name := range names {
			all += fmt.Sprint(c.Silent >= policies[name].FailoverAfter.Duration)
		}
		if c.Name != target {
			peers += fmt.Sprintln(c.Name, c.Alive, c.Paused, c.Syncs, c.Keeps, fleet.Alive(target))
		}
	}
	return all, peers
}
