// Package graph records who needs what, and answers in both directions.
package graph

import (
	"maps"
	"slices"
	"sync"
)

// Graph is safe for concurrent use. The zero Graph is empty.
type Graph[K comparable] struct {
	mu    sync.Mutex
	needs map[K][]K
	users map[K]map[K]struct{}
}

// Set replaces a user's needs. It returns those that have got their first user or lost their last.
func (g *Graph[K]) Set(user K, needs []K) (changed []K) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if slices.Equal(g.needs[user], needs) {
		return nil
	}
	if g.needs == nil {
		g.needs, g.users = map[K][]K{}, map[K]map[K]struct{}{}
	}
	for _, need := range needs {
		if g.users[need] == nil {
			g.users[need] = map[K]struct{}{}
			changed = append(changed, need)
		}
		g.users[need][user] = struct{}{}
	}
	for _, need := range g.needs[user] {
		if users, known := g.users[need]; known && !slices.Contains(needs, need) {
			if delete(users, user); len(users) == 0 {
				delete(g.users, need)
				changed = append(changed, need)
			}
		}
	}
	if g.needs[user] = slices.Clone(needs); len(needs) == 0 {
		delete(g.needs, user)
	}
	return changed
}

// Needed reports whether anything has the need.
func (g *Graph[K]) Needed(need K) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.users[need]) > 0
}

// Users returns all that have the need, in no order.
func (g *Graph[K]) Users(need K) []K {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.users[need]))
}

// Needs returns those of a user. The caller must not change them.
func (g *Graph[K]) Needs(user K) []K {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.needs[user]
}
