package pace

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"
)

// Lobby lets a few callers in at a time: the weightiest first, and those of one weight as they came.
type Lobby struct {
	timeout time.Duration

	mu      sync.Mutex
	free    int
	waiting []*guest // the next one last
}

type guest struct {
	weight   int
	admitted chan struct{}
}

// NewLobby returns an empty one. A caller that has not left by the timeout no longer counts, so that one which is stuck holds
// up no others.
func NewLobby(places int, timeout time.Duration) *Lobby {
	return &Lobby{free: places, timeout: timeout}
}

// Enter returns when the caller is in, or the context has ended. Leave must follow.
func (l *Lobby) Enter(ctx context.Context, weight int) (leave func()) {
	g := &guest{weight, make(chan struct{})}
	l.mu.Lock()
	l.waiting = slices.Insert(l.waiting, sort.Search(len(l.waiting), func(i int) bool { return l.waiting[i].weight >= weight }), g)
	l.admit()
	l.mu.Unlock()
	leave = sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		select {
		case <-g.admitted:
			l.free++
			l.admit()
		default:
			l.waiting = slices.DeleteFunc(l.waiting, func(other *guest) bool { return other == g })
		}
	})
	select {
	case <-g.admitted:
		time.AfterFunc(l.timeout, leave)
	case <-ctx.Done():
	}
	return leave
}

// admit needs the lock.
func (l *Lobby) admit() {
	for ; l.free > 0 && len(l.waiting) > 0; l.free-- {
		last := len(l.waiting) - 1
		close(l.waiting[last].admitted)
		l.waiting = slices.Delete(l.waiting, last, last+1)
	}
}
