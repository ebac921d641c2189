package placer

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// inTouch is the longest wait for the agent's own heartbeat to come back, after which it no longer judges others.
const inTouch = api.HeartbeatInterval + 20*time.Second

// Fleet is the workspace's SyncTargets and Placements. An agent works without the right to either.
type Fleet struct {
	Targets, Placements apply.Client
	// Events hears of each change, once it shows here.
	Events watch.Listeners[struct{}]
	peers  watch.Listeners[struct{}]

	// Narrow says that the agent serves only some namespaces, and so lists neither.
	Narrow bool

	own string

	mu       sync.RWMutex
	targets  map[string]heard
	policies map[string]*placement.Policy
	// since is when this agent last came back into touch with kcp.
	since time.Time

	targetsSight, placementsSight sight
}

// sight is what has become of listing a cache.
type sight int

const (
	awaited sight = iota
	visible
	hidden
)

// heard is a SyncTarget, and the time by this agent's clock at which its heartbeat last advanced.
type heard struct {
	*api.SyncTarget
	at time.Time
}

// NewFleet returns one that is not started.
func NewFleet(ctx context.Context, views *workspace.Views) *Fleet {
	f := &Fleet{
		Targets: workspace.NewClient(views.Upstream.Server, api.SyncTargets, watch.Config{AlwaysList: true}), Placements: workspace.NewClient(views.Upstream.Server, api.Placements, watch.Config{}),
		own: views.Target.Name, targets: map[string]heard{}, policies: map[string]*placement.Policy{}, since: time.Now(),
		Narrow: views.Scope.Narrow,
	}
	if f.Narrow {
		f.targetsSight, f.placementsSight = hidden, hidden
	}
	f.Targets.OnChange(ctx, f.targetChanged)
	f.Placements.OnChange(ctx, f.placementChanged)
	listed := func(outcome *sight) func(error) {
		return func(err error) {
			if err == nil {
				f.change(func() { *outcome = visible })
			} else if connect.Unpermitted(err) || apierrors.IsNotFound(err) {
				f.change(func() { *outcome = hidden })
			}
		}
	}
	f.Targets.OnList(ctx, listed(&f.targetsSight))
	f.Placements.OnList(ctx, listed(&f.placementsSight))
	return f
}

// OnEvent calls a function after each change to a SyncTarget or a Placement.
func (f *Fleet) OnEvent(ctx context.Context, changed func()) {
	f.Events.Add(ctx, watch.Call[struct{}](changed))
}

// OnPeersChange calls a function when it changes which other clusters live, what they sync, or what they keep.
func (f *Fleet) OnPeersChange(ctx context.Context, changed func()) {
	f.peers.Add(ctx, watch.Call[struct{}](changed))
}

// Start runs the caches until the context ends.
func (f *Fleet) Start(ctx context.Context) {
	if !f.Narrow {
		f.Targets.Start(ctx)
		f.Placements.Start(ctx)
	}
}

func (f *Fleet) change(edit func()) {
	f.mu.Lock()
	edit()
	f.mu.Unlock()
	f.Events.Notify(struct{}{})
}

func (f *Fleet) targetChanged(c watch.Change) {
	name, next := c.Latest().Name, heard{SyncTarget: &api.SyncTarget{}}
	f.change(func() {
		before, known := f.targets[name]
		if delete(f.targets, name); c.After == nil || c.After.Deleting || c.After.Into(next.SyncTarget) != nil {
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
		if name == f.own && next.at.Sub(before.at) > inTouch {
			f.since = c.After.Seen
		}
		f.targets[name] = next
	})
}

func (f *Fleet) placementChanged(c watch.Change) {
	var p api.Placement
	f.change(func() {
		if delete(f.policies, c.Latest().Name); c.After != nil && !c.After.Deleting && c.After.Into(&p) == nil {
			f.policies[p.Name] = placement.NewPolicy(p.Spec)
		}
	})
}

// Known returns nil once each cache has been listed, or denied.
func (f *Fleet) Known() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.targetsSight == awaited || f.placementsSight == awaited {
		return watch.ErrNotListed
	}
	return nil
}

// TakesPart reports whether both have been listed.
func (f *Fleet) TakesPart() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.targetsSight == visible && f.placementsSight == visible
}

// InTouch reports whether the agent's last heartbeat has come back through the watch, so that kcp both hears and answers it.
func (f *Fleet) InTouch() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return time.Since(f.targets[f.own].at) < inTouch
}

// Clusters returns them as they are now, or nil if they cannot be read.
func (f *Fleet) Clusters() (fleet placement.Fleet) {
	judges := f.InTouch()
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.targetsSight != visible {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(f.targets)) {
		t := f.targets[name]
		c := placement.ClusterOf(t.SyncTarget, time.Since(t.at) < api.DeadAfter)
		if judges {
			c.Silent = min(time.Since(t.at), time.Since(f.since))
		}
		fleet = append(fleet, &c)
	}
	return fleet
}

// Confirm returns queue.ErrStale unless kcp has these SyncTargets as they are known here, but for their checkpoints.
func (f *Fleet) Confirm(ctx context.Context, names []string) error {
	describe := func(o *watch.Object) *placement.Cluster {
		var target api.SyncTarget
		if o == nil || o.Deleting || o.Into(&target) != nil {
			return nil
		}
		return new(placement.ClusterOf(&target, true))
	}
	for _, name := range names {
		known := f.Targets.Get("", name)
		live, err := f.Targets.Fetch(ctx, "", name)
		if err != nil {
			return err
		} else if !reflect.DeepEqual(describe(known), describe(live)) {
			return queue.ErrStale
		}
	}
	return nil
}

// Policy returns nil for a Placement that does not exist.
func (f *Fleet) Policy(name string) *placement.Policy {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.policies[name]
}

// Policies returns all, by name.
func (f *Fleet) Policies() map[string]*placement.Policy {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return maps.Clone(f.policies)
}

// Alive reports whether there is a cluster of that name whose agent reports.
func (f *Fleet) Alive(cluster string) bool { return f.Clusters().Alive(cluster) }

// Speaks reports whether this cluster is the first living one, by name, of some.
func (f *Fleet) Speaks(among []string) bool { return f.Clusters().Speaks(f.own, among) }

// SyncTargets returns all, in the order of their names. The caller must not change them.
func (f *Fleet) SyncTargets() (targets []*api.SyncTarget) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(f.targets)) {
		targets = append(targets, f.targets[name].SyncTarget)
	}
	return targets
}
