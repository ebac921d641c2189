package main

import (
	"testing"
	"time"
)

func TestQueueBooksOverfullAndIdleClusters(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	q := newQueue(2, 1)
	q.submit(at(0))
	q.submit(at(0))
	q.take(at(1), 0, "a") // Both places have been empty for a second.
	q.take(at(4), 0, "b") // This cluster is full, and the other has idled all along.
	q.take(at(5), 1, "b")
	q.finish(at(6), 0, "a")
	q.finish(at(6), 0, "b")
	if q.empty() {
		t.Error("it is empty while a Job runs")
	}
	q.finish(at(60), 1, "b") // Nothing has waited meanwhile.

	want := tally{overfull: 1, twice: 1, offered: 8 * time.Second, unused: 5 * time.Second, longestIdle: 4 * time.Second}
	if got := q.total(); got != want || !q.empty() {
		t.Errorf("got %+v, want %+v; empty: %t", got, want, q.empty())
	}
}
