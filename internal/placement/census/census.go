// Package census knows a workspace's clusters, and which of them are silent.
//
// In a small fleet, every agent watches all SyncTargets. In a large fleet, the heartbeats would then cost traffic by the square of
// the clusters. So only the first two living agents by name watch them. These judges write a Roster, which the others follow. An
// agent that finds no Roster, or one that nobody renews, watches the SyncTargets itself. No election is needed.
package census

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Census is that of one workspace. It is empty for an agent that serves only some namespaces, which may read no other SyncTarget.
type Census struct {
	// Events hears of every change, a heartbeat included. Changes hears only of those that bear on a decision.
	Events, Changes watch.Listeners[struct{}]

	views *workspace.Views
	// requests has no cache.
	requests apply.Client
	source   *source

	mu     sync.Mutex
	book   book
	listed bool
	// fleet is nil when the book has changed since it was made.
	fleet decision.Fleet
	// restored is nil likewise.
	restored *time.Time
}

// New returns a Census that knows nothing until Start.
func New(views *workspace.Views, reporter *report.Reporter, apis workspace.Installer) *Census {
	c := &Census{
		views: views, requests: workspace.NewClient(views.Upstream.Server, api.SyncTargets, watch.Config{}),
		book: book{own: views.Target.Name, entries: map[string]*entry{}},
	}
	c.source = newSource(c, reporter, apis)
	return c
}

// Start keeps it up to date until the context ends.
func (c *Census) Start(ctx context.Context) {
	if c.views.Scope.Narrow {
		c.complete(func(*book) news { return nothing })
		return
	}
	c.views.Health.Check(api.SyncTargets.GroupResource().String(), c.Err)
	c.views.Target.Edits.Add(ctx, func(api.Switches) { c.edit(func(*book) news { return newFacts }) })
	c.source.start(ctx)
}

// Known reports whether all clusters have been listed.
func (c *Census) Known() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.listed
}

// Err says why the clusters may not be as they are known.
func (c *Census) Err() error {
	if err := c.source.err(); err != nil {
		return c.requests.Server.Explain(err)
	} else if !c.Known() {
		return watch.ErrNotListed
	}
	return nil
}

// Clusters returns nil until they are Known. The caller must not change them.
func (c *Census) Clusters() decision.Fleet {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fleet == nil && c.listed {
		c.fleet = c.book.clusters()
		if own := c.fleet.Get(c.book.own); own != nil {
			own.Switches = c.views.Target.Spec() // The stored status may not show the home's switches yet.
		}
	}
	return c.fleet
}

// Members returns the clusters in the order of their names.
func (c *Census) Members() []api.Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.book.members(time.Now())
}

// LastRestore is api.LastRestore of the Members.
func (c *Census) LastRestore() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.restored == nil {
		c.restored = new(api.LastRestore(c.book.members(time.Now())))
	}
	return *c.restored
}

// InTouch reports whether the agent's last heartbeat has come back through a watch, so that kcp both hears and answers it.
func (c *Census) InTouch() bool { return !c.InTouchSince().IsZero() }

// InTouchSince returns the time from which that has been so, or the zero time.
func (c *Census) InTouchSince() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.book.inTouch(time.Now()) {
		return time.Time{}
	}
	return c.book.inTouchSince
}

// Confirm returns queue.ErrStale unless kcp has these SyncTargets as they are in a Fleet, and the silent ones are still silent.
func (c *Census) Confirm(ctx context.Context, fleet decision.Fleet, names []string) error {
	var reads errgroup.Group
	reads.SetLimit(c.views.Options.Workers)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		reads.Go(func() error {
			o, err := c.requests.Fetch(ctx, "", name)
			if err == nil && !c.agrees(fleet.Get(name), memberOf(o)) {
				return queue.ErrStale
			}
			return err
		})
	}
	return reads.Wait()
}

func (c *Census) agrees(known *decision.Cluster, live *api.Member) bool {
	if known == nil || live == nil {
		return known == nil && live == nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.book.entries[live.Name]; known.Stale && (e == nil || !e.stale || !e.Heartbeat.Equal(&live.Heartbeat)) {
		return false
	}
	now := decision.ClusterOf(*live, known.Stale)
	now.Room, now.SilentSince = known.Room, known.SilentSince
	return reflect.DeepEqual(now, known)
}

// memberOf returns nil for a SyncTarget that is gone or going.
func memberOf(o *watch.Object) *api.Member {
	var target api.SyncTarget
	if o == nil || o.Deleting || o.Into(&target) != nil {
		return nil
	}
	return new(target.Member())
}

// See takes a change that a watch of SyncTargets has shown.
func (c *Census) See(change watch.Change) {
	m := memberOf(change.After)
	c.edit(func(b *book) news {
		if m == nil {
			return b.keep(func(name string) bool { return name != change.Latest().Name })
		}
		return b.see(*m, change.After.Seen, !change.Listed)
	})
}

// complete is edit for a change after which the book has all clusters.
func (c *Census) complete(change func(*book) news) {
	c.edit(func(b *book) news {
		found := change(b)
		if !c.listed {
			c.listed, found = true, newFacts
		}
		return found
	})
}

func (c *Census) edit(change func(*book) news) {
	c.mu.Lock()
	found := change(&c.book)
	if found >= newRoom {
		c.fleet = nil
	}
	if found == newFacts {
		c.restored = nil
	}
	c.mu.Unlock()
	if c.Events.Notify(struct{}{}); found == newFacts {
		c.Changes.Notify(struct{}{})
	}
}
