// Package graph records who needs what, and answers in both directions.
package graph

import (
	"iter"
	"slices"
	"sync"
)

// Graph is safe for concurrent use. The zero Graph is empty.
type Graph[K comparable] struct {
	mu    sync.Mutex
	nodes map[K]*node[K]
}

// node is a key that has needs or users. Edges point to it, since a key is many times the size of a pointer.
type node[K comparable] struct {
	key   K
	needs []*node[K]
	users map[*node[K]]struct{}
}

// Set replaces a user's needs. It returns those that have got their first user or lost their last.
func (g *Graph[K]) Set(user K, needs []K) (changed []K) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.has(user, needs) {
		return nil
	}
	u := g.ensure(user)
	former := u.needs
	u.needs = make([]*node[K], len(needs))
	for i, need := range needs {
		n := g.ensure(need)
		if n.users == nil {
			n.users = map[*node[K]]struct{}{}
			changed = append(changed, need)
		}
		n.users[u], u.needs[i] = struct{}{}, n
	}
	for _, n := range former {
		if n.users != nil && !slices.Contains(u.needs, n) {
			if delete(n.users, u); len(n.users) == 0 {
				n.users = nil
				changed = append(changed, n.key)
				g.prune(n)
			}
		}
	}
	g.prune(u)
	return changed
}

// Needed reports whether anything has the need.
func (g *Graph[K]) Needed(need K) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.find(need).users != nil
}

// Users returns all that have the need, in no order.
func (g *Graph[K]) Users(need K) (users []K) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for n := range g.find(need).users {
		users = append(users, n.key)
	}
	return users
}

// Needs yields those that a user has when the loop begins.
func (g *Graph[K]) Needs(user K) iter.Seq[K] {
	return func(yield func(K) bool) {
		g.mu.Lock()
		nodes := g.find(user).needs // Set replaces the slice, and never changes it.
		g.mu.Unlock()
		for _, n := range nodes {
			if !yield(n.key) {
				return
			}
		}
	}
}

// Has reports whether a user has just these needs, in this order.
func (g *Graph[K]) Has(user K, needs []K) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.has(user, needs)
}

// The methods below need the lock.

func (g *Graph[K]) has(user K, needs []K) bool {
	return slices.EqualFunc(g.find(user).needs, needs, func(n *node[K], key K) bool { return n.key == key })
}

// find returns the zero node for a key that has none.
func (g *Graph[K]) find(key K) (found node[K]) {
	if n := g.nodes[key]; n != nil {
		return *n
	}
	return found
}

func (g *Graph[K]) ensure(key K) *node[K] {
	if g.nodes == nil {
		g.nodes = map[K]*node[K]{}
	}
	if g.nodes[key] == nil {
		g.nodes[key] = &node[K]{key: key}
	}
	return g.nodes[key]
}

func (g *Graph[K]) prune(n *node[K]) {
	if len(n.needs) == 0 && n.users == nil {
		delete(g.nodes, n.key)
	}
}
