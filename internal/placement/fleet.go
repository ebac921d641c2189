package placement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// inTouch is the longest wait for the agent's own heartbeat to come back. After that, it no longer counts the others' silence.
	inTouch = api.HeartbeatInterval + 20*time.Second
	// silenceCheck is how often the clock is read for clusters that fall silent.
	silenceCheck = time.Second
)

// Fleet is the workspace's SyncTargets and Placements. It is empty for an agent that serves only some namespaces, which may read neither.
type Fleet struct {
	views               *workspace.Views
	targets, placements apply.Client
	// events hears of every change, a heartbeat included. changes hears only of those that bear on a decision, and peers of
	// those that bear on single objects. defaults hears of another default Placement.
	events, changes, peers, defaults watch.Listeners[struct{}]

	mu       sync.RWMutex
	heard    map[string]heartbeat
	policies map[string]*decision.Policy
	// targetsListed and placementsListed say that the two maps are complete.
	targetsListed, placementsListed bool
	// inTouchSince is when this agent last came back into touch with kcp.
	inTouchSince time.Time
}

// heartbeat is a SyncTarget, and the time by this agent's clock at which its heartbeat last advanced.
type heartbeat struct {
	*api.SyncTarget
	at time.Time
}

// summary is the text of what the listeners of changes, of peers and of defaults were last told of.
type summary struct{ all, peers, defaultPlacement string }

func newFleet(ctx context.Context, views *workspace.Views, reporter *report.Reporter) *Fleet {
	f := &Fleet{
		views:      views,
		targets:    workspace.NewClient(views.Upstream.Server, api.SyncTargets, watch.Config{AlwaysList: true}),
		placements: workspace.NewClient(views.Upstream.Server, api.Placements, watch.Config{}),
		heard:      map[string]heartbeat{}, policies: map[string]*decision.Policy{}, inTouchSince: time.Now(),
	}
	f.targets.OnChange(ctx, f.targetChanged)
	f.placements.OnChange(ctx, f.placementChanged)
	f.targets.OnList(ctx, func(err error) { f.edit(func() { f.targetsListed = f.targetsListed || err == nil }) })
	f.placements.OnList(ctx, func(err error) { f.edit(func() { f.placementsListed = f.placementsListed || err == nil }) })

	var last summary
	comparing := report.PeriodicQueue(reporter, func(_ context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
		last = f.announce(last)
		if len(f.SyncTargets()) > 1 {
			turn.After(silenceCheck)
		}
		return nil
	})
	f.events.Add(ctx, comparing.Add)
	return f
}

func (f *Fleet) start(ctx context.Context, health *workspace.Health) {
	if f.views.Scope.Narrow {
		f.edit(func() { f.targetsListed, f.placementsListed = true, true })
		return
	}
	health.Require(ctx, f.targets, f.placements)
	f.targets.Start(ctx)
	f.placements.Start(ctx)
}

// OnEvent calls a function after each change to a SyncTarget or a Placement.
func (f *Fleet) OnEvent(ctx context.Context, changed func()) {
	f.events.Add(ctx, watch.Call[struct{}](changed))
}

// OnPeersChange calls a function when it changes which other clusters live, what they sync, or what they keep.
func (f *Fleet) OnPeersChange(ctx context.Context, changed func()) {
	f.peers.Add(ctx, watch.Call[struct{}](changed))
}

// Known returns nil once the SyncTargets and the Placements have been listed.
func (f *Fleet) Known() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if !f.targetsListed || !f.placementsListed {
		return watch.ErrNotListed
	}
	return nil
}

// SyncTargets returns all, in the order of their names. The caller must not change them.
func (f *Fleet) SyncTargets() (targets []*api.SyncTarget) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(f.heard)) {
		targets = append(targets, f.heard[name].SyncTarget)
	}
	return targets
}

// Alive reports whether there is a cluster of that name whose agent reports.
func (f *Fleet) Alive(cluster string) bool { return f.clusters().Alive(cluster) }

// Has reports whether the workspace has a cluster of that name.
func (f *Fleet) Has(cluster string) bool { return f.clusters().Get(cluster) != nil }

// Working reports whether a cluster is alive and not paused, so that its agent carries orders out.
func (f *Fleet) Working(cluster string) bool {
	c := f.clusters().Get(cluster)
	return c != nil && c.Alive && !c.Paused
}

// Speaks reports whether this cluster is the first living one, by name, of some.
func (f *Fleet) Speaks(among []string) bool { return f.clusters().Speaks(f.views.Target.Name, among) }

// InTouch reports whether the agent's last heartbeat has come back through the watch, so that kcp both hears and answers it.
func (f *Fleet) InTouch() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return time.Since(f.heard[f.views.Target.Name].at) < inTouch
}

func (f *Fleet) edit(change func()) {
	f.mu.Lock()
	change()
	f.mu.Unlock()
	f.events.Notify(struct{}{})
}

func (f *Fleet) targetChanged(c watch.Change) {
	name, next := c.Latest().Name, heartbeat{SyncTarget: &api.SyncTarget{}}
	f.edit(func() {
		before, known := f.heard[name]
		delete(f.heard, name)
		if c.After == nil || c.After.Deleting || c.After.Into(next.SyncTarget) != nil {
			return
		}
		switch beat := next.Status.LastHeartbeatTime; {
		case known && beat.Equal(&before.Status.LastHeartbeatTime):
			next.at = before.at
		case known && beat.After(before.Status.LastHeartbeatTime.Time) && !c.Listed, beat.After(c.After.Seen):
			next.at = c.After.Seen
		default: // Only the other's clock tells how old it is.
			next.at = beat.Time
		}
		if name == f.views.Target.Name && next.at.Sub(before.at) > inTouch {
			f.inTouchSince = c.After.Seen
		}
		f.heard[name] = next
	})
}

func (f *Fleet) placementChanged(c watch.Change) {
	var p api.Placement
	f.edit(func() {
		delete(f.policies, c.Latest().Name)
		if c.After != nil && !c.After.Deleting && c.After.Into(&p) == nil {
			policy := decision.NewPolicy(p.Spec)
			policy.FromHome = p.Annotations[api.AnnotationFromHome] != ""
			f.policies[p.Name] = policy
		}
	})
}

// unreadable says why kcp refuses to list the SyncTargets or the Placements, or returns nothing. A fault that passes does not count.
func (f *Fleet) unreadable() string {
	for _, cache := range []apply.Client{f.targets, f.placements} {
		err := cache.Err(func(string) bool { return false })
		if err != nil && !errors.Is(err, watch.ErrNotListed) && !connect.Transient(err) {
			return cache.Server.Explain(err).Error()
		}
	}
	return ""
}

// clusters returns them as they are now, or nil until they have been listed.
func (f *Fleet) clusters() (fleet decision.Fleet) {
	counts := f.InTouch()
	f.mu.RLock()
	defer f.mu.RUnlock()
	if !f.targetsListed {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(f.heard)) {
		last := f.heard[name]
		c := decision.ClusterOf(last.SyncTarget, time.Since(last.at) < api.DeadAfter)
		if name == f.views.Target.Name { // The stored status may not show the home's switches yet.
			c.Switches = last.SwitchesWith(f.views.Target.Get().Home)
		}
		if counts {
			c.Silent = min(time.Since(last.at), time.Since(f.inTouchSince))
		}
		fleet = append(fleet, c)
	}
	return fleet
}

// self describes this cluster as it is now, which its stored status may not show yet. An agent that does not know the other clusters
// starts no workload, and so can take none.
func (f *Fleet) self() *decision.Cluster {
	target := f.views.Target.Get()
	c := &decision.Cluster{
		Name: target.Name, Labels: target.Labels, Switches: target.Spec.Switches, Protocol: api.Protocol,
		Alive: true, Ready: f.Known() == nil, TakesPart: !f.views.Scope.Narrow,
	}
	for _, wanted := range f.views.Resources.Wanted().All {
		if c.Ready && wanted.Synced && wanted.Err == nil && f.views.Health.Of(wanted.Name) == nil {
			c.Syncs = append(c.Syncs, wanted.Name)
		}
	}
	return c
}

// policy returns nil for a Placement that does not exist.
func (f *Fleet) policy(name string) *decision.Policy {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.policies[name]
}

func (f *Fleet) defaultPlacement() string {
	fleet := f.clusters()
	f.mu.RLock()
	defer f.mu.RUnlock()
	return decision.DefaultPlacement(f.policies, fleet)
}

// OnDefaultChange calls a function when it changes which Placement is the default.
func (f *Fleet) OnDefaultChange(ctx context.Context, changed func()) {
	f.defaults.Add(ctx, watch.Call[struct{}](changed))
}

func (f *Fleet) hasPlacements() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return len(f.policies) > 0
}

// confirm returns queue.ErrStale unless kcp has these SyncTargets as they are known here.
func (f *Fleet) confirm(ctx context.Context, names []string) error {
	describe := func(o *watch.Object) (c *decision.Cluster, beat time.Time) {
		var target api.SyncTarget
		if o == nil || o.Deleting || o.Into(&target) != nil {
			return nil, beat
		}
		return decision.ClusterOf(&target, true), target.Status.LastHeartbeatTime.Time
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		known, knownBeat := describe(f.targets.Get("", name))
		fetched, err := f.targets.Fetch(ctx, "", name)
		if err != nil {
			return err
		}
		if live, liveBeat := describe(fetched); !reflect.DeepEqual(known, live) || !knownBeat.Equal(liveBeat) {
			return queue.ErrStale
		}
	}
	return nil
}

// announce tells the listeners if more than a heartbeat has changed since the last time.
func (f *Fleet) announce(last summary) summary {
	now := f.summarize()
	if now.all != last.all {
		f.changes.Notify(struct{}{})
	}
	if now.peers != last.peers {
		f.peers.Notify(struct{}{})
	}
	if now.defaultPlacement != last.defaultPlacement {
		f.defaults.Notify(struct{}{})
	}
	return now
}

func (f *Fleet) summarize() (s summary) {
	own, fleet := f.views.Target.Name, f.clusters()
	s.all = fmt.Sprintln(f.Known(), f.unreadable() != "")
	if f.Known() == nil {
		s.defaultPlacement = f.defaultPlacement()
	}
	for _, c := range fleet {
		steady := *c
		steady.Room, steady.Silent = nil, 0
		s.all += fmt.Sprintln(steady)
		if c.Name != own {
			s.peers += fmt.Sprintln(c.Name, c.Alive, c.Paused, c.Syncs, c.Keeps, fleet.Alive(own))
		}
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(f.policies)) {
		spec := f.policies[name].PlacementSpec
		s.all += fmt.Sprintln(name, spec)
		for _, c := range fleet {
			s.all += fmt.Sprint(!c.Alive && c.Silent >= spec.FailoverAfter.Duration)
		}
	}
	return s
}
