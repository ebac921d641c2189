// Package pace slows down what would do harm all at once: rollouts that the agent itself causes, and the
// repair of a field that something else keeps changing back.
package pace

import (
	"slices"
	"sync"
	"time"
)

// Gate lets a few keys in at a time, in the order of their asking.
type Gate[K comparable] struct {
	limit   int
	timeout time.Duration
	wake    func(K)

	mu      sync.Mutex
	inside  map[K]*time.Timer
	waiting []K
	queued  map[K]bool
}

// NewGate returns a Gate that calls wake when a waiting key's turn has come. A key that has not left by the
// timeout loses its place, so that one rollout which is stuck holds up no others for good.
func NewGate[K comparable](limit int, timeout time.Duration, wake func(K)) *Gate[K] {
	return &Gate[K]{limit: limit, timeout: timeout, wake: wake, inside: map[K]*time.Timer{}, queued: map[K]bool{}}
}

// Enter reports whether the key is inside. If not, it has joined the queue.
func (g *Gate[K]) Enter(key K) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.inside[key] != nil:
	case len(g.inside) < g.limit:
		g.admit(key)
	case !g.queued[key]:
		g.waiting, g.queued[key] = append(g.waiting, key), true
	}
	return g.inside[key] != nil
}

// Leave gives up the key's place, inside or in the queue.
func (g *Gate[K]) Leave(key K) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.queued[key] {
		delete(g.queued, key)
		g.waiting = slices.DeleteFunc(g.waiting, func(k K) bool { return k == key })
	}
	timer := g.inside[key]
	if timer == nil {
		return
	}
	timer.Stop()
	delete(g.inside, key)
	if len(g.waiting) > 0 {
		next := g.waiting[0]
		g.waiting = g.waiting[1:]
		delete(g.queued, next)
		g.admit(next)
		g.wake(next)
	}
}

func (g *Gate[K]) admit(key K) {
	g.inside[key] = time.AfterFunc(g.timeout, func() { g.Leave(key) })
}
