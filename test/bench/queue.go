package main

import (
	"sync"
	"time"
)

// queue keeps the books of Jobs that wait for clusters of equal room. A Job waits from its submission until a cluster has its copy.
type queue struct {
	room int

	mu       sync.Mutex
	now      time.Time
	waiting  int
	taken    map[string]bool
	clusters []occupancy
	tally    tally
}

type occupancy struct {
	running map[string]bool
	// idle is how long it has had room, and taken nothing, while a Job waited.
	idle time.Duration
}

type tally struct {
	overfull, twice int
	// offered adds up the time of all places while any Job waited, and unused that of the empty ones which a Job could have had.
	offered, unused time.Duration
	longestIdle     time.Duration
}

func newQueue(clusters, room int) *queue {
	q := &queue{room: room, taken: map[string]bool{}}
	for range clusters {
		q.clusters = append(q.clusters, occupancy{running: map[string]bool{}})
	}
	return q
}

func (q *queue) submit(at time.Time) { q.change(at, func() { q.waiting++ }) }

func (q *queue) take(at time.Time, cluster int, job string) {
	q.change(at, func() {
		c := &q.clusters[cluster]
		if len(c.running) >= q.room {
			q.tally.overfull++
		}
		if q.taken[job] {
			q.tally.twice++
		} else {
			q.waiting--
		}
		q.taken[job], c.running[job], c.idle = true, true, 0
	})
}

func (q *queue) finish(at time.Time, cluster int, job string) {
	q.change(at, func() { delete(q.clusters[cluster].running, job) })
}

// change books the time since the last change, and then makes this one.
func (q *queue) change(at time.Time, apply func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if at.After(q.now) {
		q.book(at.Sub(q.now))
		q.now = at
	}
	apply()
}

func (q *queue) book(passed time.Duration) {
	free := 0
	for i := range q.clusters {
		c := &q.clusters[i]
		if q.waiting == 0 || len(c.running) >= q.room {
			c.idle = 0
			continue
		}
		free += q.room - len(c.running)
		c.idle += passed
		q.tally.longestIdle = max(q.tally.longestIdle, c.idle)
	}
	if q.waiting > 0 {
		q.tally.offered += passed * time.Duration(q.room*len(q.clusters))
		q.tally.unused += passed * time.Duration(min(free, q.waiting))
	}
}

// empty reports whether no Job waits or runs.
func (q *queue) empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	left := q.waiting
	for _, c := range q.clusters {
		left += len(c.running)
	}
	return left == 0
}

func (q *queue) total() tally {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.tally
}
