package placement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/census"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Fleet is the workspace's clusters and Placements. It is empty for an agent that serves only some namespaces, which may read neither.
type Fleet struct {
	views      *workspace.Views
	census     *census.Census
	placements apply.Client
	// changes hears of each change that bears on a decision, and peers of those that bear on single objects. defaults hears of
	// another default Placement.
	changes, peers, defaults watch.Listeners[struct{}]
	// comparing finds out which of them a change concerns.
	comparing *queue.Queue[struct{}, struct{}]

	mu       sync.RWMutex
	policies map[string]*decision.Policy
	// placementsListed says that the policies are complete.
	placementsListed bool
}

// summary is the text of what the listeners of changes, of peers and of defaults were last told of.
type summary struct{ all, peers, defaultPlacement string }

func newFleet(ctx context.Context, views *workspace.Views, reporter *report.Reporter, apis workspace.Installer) *Fleet {
	f := &Fleet{
		views: views, census: census.New(views, reporter, apis),
		placements: workspace.NewClient(views.Upstream.Server, api.Placements, watch.Config{}), policies: map[string]*decision.Policy{},
	}
	var last summary
	f.comparing = report.ChoreQueue(reporter, 1, func(context.Context, struct{}, *queue.Turn[struct{}]) error {
		last = f.announce(last)
		return nil
	})
	f.census.Changes.Add(ctx, f.comparing.Add)
	f.placements.OnChange(ctx, f.placementChanged)
	f.placements.OnList(ctx, func(err error) { f.edit(func() { f.placementsListed = f.placementsListed || err == nil }) })
	return f
}

func (f *Fleet) start(ctx context.Context) {
	if f.census.Start(ctx); f.views.Scope.Narrow {
		f.edit(func() { f.placementsListed = true })
		return
	}
	f.views.Health.Require(ctx, f.placements)
	f.placements.Start(ctx)
}

// OnEvent calls a function after each change to a cluster, and after each heartbeat that this agent hears.
func (f *Fleet) OnEvent(ctx context.Context, changed func()) {
	f.census.Events.Add(ctx, watch.Call[struct{}](changed))
}

// OnPeersChange calls a function when it changes which other clusters live, what they sync, or what they keep. It also does when
// a Placement's stages, overrides or overlap may come to mean something else.
func (f *Fleet) OnPeersChange(ctx context.Context, changed func()) {
	f.peers.Add(ctx, watch.Call[struct{}](changed))
}

// Known returns nil once the clusters and the Placements have been listed.
func (f *Fleet) Known() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if !f.census.Known() || !f.placementsListed {
		return watch.ErrNotListed
	}
	return nil
}

// Members returns the clusters in the order of their names.
func (f *Fleet) Members() []api.Member { return f.census.Members() }

// LastRestore returns when any agent last found that kcp had been restored, or the zero time.
func (f *Fleet) LastRestore() time.Time { return f.census.LastRestore() }

// Large reports whether there are so many clusters that each agent watches only its own mirrors.
func (f *Fleet) Large() bool { return len(f.clusters()) > api.SmallFleet }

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

// InTouch reports whether kcp both hears and answers this agent.
func (f *Fleet) InTouch() bool { return f.census.InTouch() }

func (f *Fleet) edit(change func()) {
	f.mu.Lock()
	change()
	f.mu.Unlock()
	f.comparing.Add(struct{}{})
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
	for _, err := range []error{f.census.Err(), f.placements.Server.Explain(f.placements.Err(func(string) bool { return false }))} {
		if err != nil && !errors.Is(err, watch.ErrNotListed) && !connect.Transient(err) {
			return err.Error()
		}
	}
	return ""
}

// clusters returns them as they are now, or nil until they have been listed. The caller must not change them.
func (f *Fleet) clusters() decision.Fleet { return f.census.Clusters() }

// self describes this cluster as it is now, which its stored status may not show yet. An agent that does not know the other clusters
// starts no workload, and so can take none.
func (f *Fleet) self() *decision.Cluster {
	target := f.views.Target.Get()
	c := &decision.Cluster{
		Name: target.Name, Labels: f.ownLabels(), Switches: target.Spec.Switches, Protocol: api.Protocol,
		Alive: true, Ready: f.Known() == nil, TakesPart: !f.views.Scope.Narrow,
	}
	for _, wanted := range f.views.Resources.Wanted().All {
		if c.Ready && wanted.Synced && wanted.Err == nil && f.views.Health.Of(wanted.Name) == nil {
			c.Syncs = append(c.Syncs, wanted.Name)
		}
	}
	return c
}

// ownLabels goes by the fleet's watch where there is one, since only that tells of a change to them.
func (f *Fleet) ownLabels() map[string]string {
	if own := f.clusters().Get(f.views.Target.Name); own != nil {
		return own.Labels
	}
	return f.views.Target.Get().Labels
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

// HasDefault reports whether a cluster or a Placement takes the Namespaces that have no label.
func (f *Fleet) HasDefault() bool {
	return f.defaultPlacement() != "" || slices.ContainsFunc(f.clusters(), func(c *decision.Cluster) bool { return c.Default && c.Alive && c.TakesNew() })
}

// Judges returns those of some clusters that would now act on an object of a resource, in the order of their names.
func (f *Fleet) Judges(resource string, among []string) []string {
	return f.clusters().Judges(resource, among)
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
	if f.Known() == nil {
		s.defaultPlacement = f.defaultPlacement()
	}
	var all, peers, labelled strings.Builder
	fmt.Fprintln(&all, f.Known(), f.unreadable() != "")
	for _, c := range fleet {
		steady := *c
		steady.Room = nil
		if fmt.Fprintln(&all, steady); c.Name != own {
			fmt.Fprintln(&peers, c.Name, c.Alive, c.Paused, c.Protocol, c.Syncs, c.Keeps, fleet.Alive(own))
		}
		fmt.Fprint(&labelled, c.Name, c.Labels)
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(f.policies)) {
		policy := f.policies[name]
		if fmt.Fprintln(&all, name, policy.PlacementSpec); policy.Staged() || len(policy.Overrides) > 0 || policy.Overlap != "" || policy.Fence {
			fmt.Fprintln(&peers, name, policy.PlacementSpec, labelled.String())
		}
	}
	s.all, s.peers = all.String(), peers.String()
	return s
}
