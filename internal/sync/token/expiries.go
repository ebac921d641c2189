package token

import (
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Expiries are the ends of a workspace's tokens. They outlast the controllers, since they matter most in an outage.
type Expiries struct {
	mu sync.Mutex
	at map[workspace.Ref]time.Time
}

// set forgets a token that is given the zero time.
func (e *Expiries) set(k workspace.Ref, at time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.at == nil {
		e.at = map[workspace.Ref]time.Time{}
	}
	if e.at[k] = at; at.IsZero() {
		delete(e.at, k)
	}
}

// First returns the earliest, or the zero time.
func (e *Expiries) First() (first time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, at := range e.at {
		if first.IsZero() || at.Before(first) {
			first = at
		}
	}
	return first
}

// Clear forgets all.
func (e *Expiries) Clear() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.at = nil
}
