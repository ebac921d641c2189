// Package pace slows down what would do harm all at once, and keeps one user of a limit from taking all of it.
package pace

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Gate lets a few keys in at a time. They come in Lines, which have Shares of the places and take turns.
type Gate[K comparable] struct {
	timeout time.Duration
	places  *Shares[*Line[K]]

	mu      sync.Mutex
	waiting []*Line[K] // those that have keys waiting, the next first
}

// Line is one owner's way through a Gate, first come, first served.
type Line[K comparable] struct {
	gate *Gate[K]
	wake func(K)

	inside  map[K]*time.Timer
	waiting []K
	queued  map[K]bool
}

// NewGate returns an empty Gate. A key that has not left by the timeout loses its place, so that one which is
// stuck holds up no others for good.
func NewGate[K comparable](places int, timeout time.Duration) *Gate[K] {
	return &Gate[K]{timeout: timeout, places: NewShares[*Line[K]](places)}
}

// Line returns one that calls wake when a waiting key's turn has come. It gives up its places when the context ends.
func (g *Gate[K]) Line(ctx context.Context, wake func(K)) *Line[K] {
	l := &Line[K]{gate: g, wake: wake, inside: map[K]*time.Timer{}, queued: map[K]bool{}}
	context.AfterFunc(ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		l.waiting = nil
		for key := range l.inside {
			l.leave(key)
		}
	})
	return l
}

// Enter reports whether the key is inside. If not, it has joined the line.
func (l *Line[K]) Enter(key K) bool {
	g := l.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case l.inside[key] != nil || l.queued[key]:
	case g.places.Take(l):
		l.admit(key)
	default:
		if l.waiting, l.queued[key] = append(l.waiting, key), true; !slices.Contains(g.waiting, l) {
			g.waiting = append(g.waiting, l)
		}
	}
	return l.inside[key] != nil
}

// Leave gives up the key's place, inside or in the line.
func (l *Line[K]) Leave(key K) {
	l.gate.mu.Lock()
	defer l.gate.mu.Unlock()
	l.leave(key)
}

func (l *Line[K]) leave(key K) {
	if l.queued[key] {
		delete(l.queued, key)
		l.waiting = slices.DeleteFunc(l.waiting, func(k K) bool { return k == key })
	}
	if timer := l.inside[key]; timer != nil {
		timer.Stop()
		delete(l.inside, key)
		l.gate.places.Give(l)
		l.gate.admitNext()
	}
}

func (l *Line[K]) admit(key K) {
	l.inside[key] = time.AfterFunc(l.gate.timeout, func() { l.Leave(key) })
}

func (g *Gate[K]) admitNext() {
	g.waiting = slices.DeleteFunc(g.waiting, func(l *Line[K]) bool { return len(l.waiting) == 0 })
	i := slices.IndexFunc(g.waiting, g.places.Take)
	if i < 0 {
		return
	}
	l := g.waiting[i]
	g.waiting = append(slices.Delete(g.waiting, i, i+1), l)
	next := l.waiting[0]
	l.waiting = l.waiting[1:]
	delete(l.queued, next)
	l.admit(next)
	l.wake(next)
}
