// Package room knows what a cluster's nodes hold, and what they have left. All workspaces share it.
package room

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
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Room follows the nodes and all Pods. Without the right to list them, or before it is started, it has none.
type Room struct {
	// Changes hears whenever there may be more or less.
	Changes watch.Listeners[struct{}]

	// stale says that the survey is behind, and outdated that more than the room is.
	stale, outdated atomic.Bool

	mu          sync.Mutex
	nodes, pods *watch.Store
	survey      survey
	surveyed    time.Time
	// taken has the Pods that are to come, by their owner.
	taken map[string][]placement.Demand
}

// WatchNodes follows them until the context ends.
func (r *Room) WatchNodes(ctx context.Context, server *connect.Server) {
	nodes := workspace.NewClient(server, corev1.SchemeGroupVersion.WithResource("nodes"), watch.Config{Trim: trimNode}).Store
	r.mu.Lock()
	r.nodes = &nodes
	r.mu.Unlock()
	r.follow(ctx, nodes, true, func(c watch.Change) bool { return c.CameOrWent() || c.Before.Text("@this") != c.After.Text("@this") })
	nodes.Start(ctx)
}

// FollowPods takes a cache of all Pods, whose notes are from NotePod.
func (r *Room) FollowPods(ctx context.Context, pods watch.Store) {
	r.mu.Lock()
	r.pods = &pods
	r.mu.Unlock()
	r.follow(ctx, pods, false, func(c watch.Change) bool { return c.CameOrWent() || !slices.Equal(c.Before.Notes, c.After.Notes) })
}

func (r *Room) follow(ctx context.Context, store watch.Store, hasNodes bool, matters func(watch.Change) bool) {
	changed := func(outdates bool) {
		r.outdated.CompareAndSwap(false, outdates)
		r.stale.Store(true)
		r.Changes.Notify(struct{}{})
	}
	store.OnList(ctx, func(error) { changed(true) })
	store.OnAnyChange(ctx, func(c watch.Change) {
		if matters(c) {
			changed(hasNodes)
		}
	})
}

// left needs the lock. It may leave out what has happened to Pods for as long as lag.
func (r *Room) left(lag time.Duration) placement.Room {
	if r.nodes != nil && r.pods != nil && (r.outdated.Swap(false) || time.Since(r.surveyed) >= lag && r.stale.Load()) {
		r.stale.Store(false)
		r.survey, r.surveyed = surveyOf(r.nodes.All(), r.pods.Everything()), time.Now()
	}
	if r.pods == nil || r.pods.Listed("") != nil {
		return nil
	}
	var coming []placement.Demand
	for _, owner := range slices.Sorted(maps.Keys(r.taken)) {
		have := r.survey.active[owner]
		for _, d := range r.taken[owner] {
			d.Count, have = d.Count-have, max(have-d.Count, 0)
			coming = append(coming, d)
		}
	}
	left, _ := r.survey.room.Without(coming...)
	return left
}

// Left returns what no Pod has or is about to have, or nil if that is not known.
func (r *Room) Left() placement.Room {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.left(0)
}

// Totals adds the nodes up. With a lag, many workspaces' heartbeats share one look at all Pods.
func (r *Room) Totals(lag time.Duration) (capacity, allocatable, room corev1.ResourceList) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if left := r.left(lag); left != nil {
		room = left.Total()
	}
	return r.survey.capacity, r.survey.allocatable, room
}

// Take keeps room for an owner's Pods if there is enough now, and reports whether there was.
func (r *Room) Take(owner string, demands []placement.Demand) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.taken, owner)
	left := r.left(0)
	if _, fits := left.Without(demands...); !fits || left == nil {
		return false
	}
	r.keep(owner, demands)
	return true
}

// Keep counts an owner's Pods whether or not there is room, and whether or not they exist yet. Without any, it ends that.
func (r *Room) Keep(owner string, demands []placement.Demand) {
	r.mu.Lock()
	_, had := r.taken[owner]
	r.keep(owner, demands)
	r.mu.Unlock()
	if had != (demands != nil) {
		r.Changes.Notify(struct{}{})
	}
}

func (r *Room) keep(owner string, demands []placement.Demand) {
	if r.taken == nil {
		r.taken = map[string][]placement.Demand{}
	}
	if delete(r.taken, owner); demands != nil {
		r.taken[owner] = demands
	}
}
