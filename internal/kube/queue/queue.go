// Package queue runs a controller: it calls its Reconcile for each key that is added, for one key once at a time.
// Retrying, backing off, passing over the echoes of a reconcile's own writes, reporting a failure that lasts, and
// surviving a panic or a hang are all here, so that no controller has any of it.
//
// Unlike client-go's, a queue has no goroutine while it is idle: an agent has several for each workspace.
package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// Config describes a controller. K is its key, and M what it remembers of a key between reconciles.
type Config[K, M comparable] struct {
	Reconcile func(context.Context, K, *Turn[M]) error
	Workers   int
	// LongestRetry replaces the longest pause after a refusal.
	LongestRetry time.Duration
	// Report is called after each reconcile. It must not block.
	Report func(K, Result)
}

// Result is how a reconcile ended.
type Result struct {
	Err error
	// Lasting says that the key has been failing for long enough to tell someone.
	Lasting bool
}

// Turn is one reconcile's means to shape the next.
type Turn[M comparable] struct {
	// Memo is kept until it is zero again. Losing it may cost time, and no more.
	Memo M

	after     time.Duration
	accounted []string
}

// After has the key reconciled again by then. Zero asks for nothing.
func (t *Turn[M]) After(delay time.Duration) {
	if delay > 0 && (t.after == 0 || delay < t.after) {
		t.after = delay
	}
}

// Delay returns the earliest that After was given.
func (t *Turn[M]) Delay() time.Duration { return t.after }

// Accounted says that a change to these versions, as given to Queue.Changed, would leave nothing to do.
func (t *Turn[M]) Accounted(versions ...string) { t.accounted = append(t.accounted, versions...) }

// Queue is safe for concurrent use. It keeps what is added until it is started.
type Queue[K, M comparable] struct {
	config Config[K, M]

	mu      sync.Mutex
	ctx     context.Context
	entries map[K]*entry[M]
	resting map[K]*past[M]
	line    []K
	working int
	stopped chan struct{} // closed when the context has ended and nothing works
}

// past is all that is kept of a key at rest, and only while it has a memo.
type past[M comparable] struct {
	memo  M
	began time.Time // of the last reconcile that has ended
}

// entry is the state of a key that is due, running or failing.
type entry[M comparable] struct {
	*past[M]
	// queued says that the key is in line, or will be when its reconcile has ended.
	queued, running bool
	// changes and resumed are what has arrived during the reconcile.
	changes []string
	resumed bool

	timer *time.Timer
	due   time.Time
	brief bool // The timer is a step in the work, and neither a poll nor the retry of a real failure.

	err      error
	failures failures
}

// New returns an empty Queue.
func New[K, M comparable](config Config[K, M]) *Queue[K, M] {
	if config.LongestRetry == 0 {
		config.LongestRetry = refusalRetry
	}
	config.Workers = max(config.Workers, 1)
	return &Queue[K, M]{config: config, entries: map[K]*entry[M]{}, resting: map[K]*past[M]{}, stopped: make(chan struct{})}
}

// Add queues a key.
func (q *Queue[K, M]) Add(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(key, q.entry(key))
}

// Changed queues a key for a new version of one of its objects, unless the reconcile under way accounts for that.
func (q *Queue[K, M]) Changed(key K, version string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if e := q.entry(key); e.running && !e.queued {
		e.changes = append(e.changes, version)
	} else {
		q.add(key, e)
	}
}

// AddAfter queues a key when the delay is over, or when an earlier one is.
func (q *Queue[K, M]) AddAfter(key K, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.addAfter(key, q.entry(key), delay, true)
}

// Resume queues the keys that have met a cache which was not listed.
func (q *Queue[K, M]) Resume() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for key, e := range q.entries {
		if e.running {
			e.resumed = true
		} else if e.err != nil && errors.Is(e.err, watch.ErrNotListed) {
			q.add(key, e)
		}
	}
}

// Outcome returns the error of a key's last reconcile. While another is due, it returns ErrWaiting instead, unless
// the last one began after the given time: so a key that keeps changing makes nobody wait for ever.
func (q *Queue[K, M]) Outcome(key K, since time.Time) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch e := q.entries[key]; {
	case e == nil:
		return nil
	case (e.queued || e.running) && !e.began.After(since):
		return ErrWaiting
	default:
		return e.err
	}
}

// Load counts keys.
type Load struct {
	// Queued keys wait for a worker, and Running ones have one.
	Queued, Running int
	// Scheduled keys are to take a further step within seconds.
	Scheduled int
}

// Load says how much work there is.
func (q *Queue[K, M]) Load() Load {
	q.mu.Lock()
	defer q.mu.Unlock()
	load := Load{Queued: len(q.line), Running: q.working}
	for _, e := range q.entries {
		if e.timer != nil && e.brief {
			load.Scheduled++
		}
	}
	return load
}

// The methods below need the lock.

func (q *Queue[K, M]) entry(key K) *entry[M] {
	if q.entries[key] == nil {
		p := q.resting[key]
		if p == nil {
			p = &past[M]{}
		}
		q.entries[key] = &entry[M]{past: p}
		delete(q.resting, key)
	}
	return q.entries[key]
}

func (q *Queue[K, M]) rest(key K, e *entry[M]) {
	var none M
	if e.memo != none {
		q.resting[key] = e.past
	}
	if delete(q.entries, key); len(q.entries) == 0 {
		q.entries = map[K]*entry[M]{} // A map keeps the size of its largest burst.
	}
}

func (q *Queue[K, M]) add(key K, e *entry[M]) {
	if !e.queued && !e.running {
		q.line = append(q.line, key)
		q.hire()
	}
	e.queued = true
}

const briefDelay = 5 * time.Second

func (q *Queue[K, M]) addAfter(key K, e *entry[M], delay time.Duration, step bool) {
	due := time.Now().Add(delay)
	if e.timer != nil && !due.Before(e.due) || q.ctx != nil && q.ctx.Err() != nil {
		return
	}
	e.stopTimer()
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if e.timer == timer {
			e.timer = nil
			q.add(key, e)
		}
	})
	e.timer, e.due, e.brief = timer, due, step && delay <= briefDelay
}

func (e *entry[M]) stopTimer() {
	if e.timer != nil {
		e.timer.Stop()
		e.timer = nil
	}
}
