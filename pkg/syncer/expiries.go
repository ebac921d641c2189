package syncer

import (
	"sync"
	"time"
)

// expiries are the ends of a workspace's tokens. They outlast a session, since they matter most in an outage.
type expiries struct {
	mu sync.Mutex
	at map[key]time.Time
}

// set forgets a token that is given the zero time.
func (e *expiries) set(k key, at time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.at == nil {
		e.at = map[key]time.Time{}
	}
	if e.at[k] = at; at.IsZero() {
		delete(e.at, k)
	}
}

func (e *expiries) first() (first time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, at := range e.at {
		if first.IsZero() || at.Before(first) {
			first = at
		}
	}
	return first
}

func (e *expiries) clear() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.at = nil
}
