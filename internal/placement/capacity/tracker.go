// Package capacity knows what a cluster's nodes can hold and how much room they have left, so that a Job goes to a cluster
// in which its Pods can start. All of an agent's workspaces share one Tracker.
package capacity

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Tracker follows the nodes and all Pods. Before it has listed them, or without the right to, it knows of no room.
type Tracker struct {
	// Changes is told whenever there may be more room or less.
	Changes watch.Listeners[struct{}]

	// stale says that a Pod or a node has changed since the last survey. outdated says that a node has, or that a cache
	// was listed anew, and then the next survey must not wait.
	stale, outdated atomic.Bool

	mu          sync.Mutex
	nodes, pods *watch.Store
	survey      survey
	surveyed    time.Time
	// taken has the Pods for which room is kept, by their owner.
	taken map[string][]Demand
}

// WatchNodes follows the nodes until the context ends.
func (t *Tracker) WatchNodes(ctx context.Context, server *connect.Server) {
	nodes := workspace.NewClient(server, corev1.SchemeGroupVersion.WithResource("nodes"), watch.Config{Trim: trimNode}).Store
	t.mu.Lock()
	t.nodes = &nodes
	t.mu.Unlock()
	t.follow(ctx, nodes, true, func(c watch.Change) bool { return c.CameOrWent() || c.Before.Text("@this") != c.After.Text("@this") })
	nodes.Start(ctx)
}

// FollowPods takes a cache of all Pods, whose notes are from NotePod.
func (t *Tracker) FollowPods(ctx context.Context, pods watch.Store) {
	t.mu.Lock()
	t.pods = &pods
	t.mu.Unlock()
	t.follow(ctx, pods, false, func(c watch.Change) bool { return c.CameOrWent() || !slices.Equal(c.Before.Notes, c.After.Notes) })
}

func (t *Tracker) follow(ctx context.Context, store watch.Store, hasNodes bool, matters func(watch.Change) bool) {
	changed := func(outdates bool) {
		t.outdated.CompareAndSwap(false, outdates)
		t.stale.Store(true)
		t.Changes.Notify(struct{}{})
	}
	store.OnList(ctx, func(error) { changed(true) })
	store.OnAnyChange(ctx, func(c watch.Change) {
		if matters(c) {
			changed(hasNodes)
		}
	})
}

// left returns the free room. The caller holds the lock. Changes to Pods within the last lag may be missing from the result.
func (t *Tracker) left(lag time.Duration) Room {
	if t.nodes != nil && t.pods != nil && (t.outdated.Swap(false) || time.Since(t.surveyed) >= lag && t.stale.Load()) {
		t.stale.Store(false)
		t.survey, t.surveyed = surveyOf(t.nodes.All(), t.pods.Everything()), time.Now()
	}
	if t.pods == nil || t.pods.Listed("") != nil {
		return nil
	}
	var coming []Demand
	for _, owner := range slices.Sorted(maps.Keys(t.taken)) {
		have := t.survey.active[owner]
		for _, d := range t.taken[owner] {
			d.Count, have = d.Count-have, max(have-d.Count, 0)
			coming = append(coming, d)
		}
	}
	left, _ := t.survey.room.Without(coming...)
	return left
}

// Left returns the room that no Pod has or is about to have, or nil if that is not known.
func (t *Tracker) Left() Room {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.left(0)
}

// Totals adds the nodes up. With a lag, many workspaces' heartbeats share one look at all Pods.
func (t *Tracker) Totals(lag time.Duration) (capacity, allocatable, room corev1.ResourceList) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if left := t.left(lag); left != nil {
		room = left.Total()
	}
	return t.survey.capacity, t.survey.allocatable, room
}

// Take keeps room for an owner's Pods if there is enough now, and reports whether there was.
func (t *Tracker) Take(owner string, demands []Demand) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.taken, owner)
	left := t.left(0)
	if _, fits := left.Without(demands...); !fits || left == nil {
		return false
	}
	t.keep(owner, demands)
	return true
}

// Keep counts an owner's Pods whether or not there is room, and whether or not they exist yet. With nil, it gives the room back.
func (t *Tracker) Keep(owner string, demands []Demand) {
	t.mu.Lock()
	_, had := t.taken[owner]
	t.keep(owner, demands)
	t.mu.Unlock()
	if had != (demands != nil) {
		t.Changes.Notify(struct{}{})
	}
}

func (t *Tracker) keep(owner string, demands []Demand) {
	if t.taken == nil {
		t.taken = map[string][]Demand{}
	}
	if delete(t.taken, owner); demands != nil {
		t.taken[owner] = demands
	}
}
