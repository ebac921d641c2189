package queue

import (
	"context"
	"sync"
)

// Member is a Queue, whatever its key.
type Member interface {
	Start(context.Context)
	Wait()
	Resume()
	Load() Load
}

// Group is queues that start and stop together.
type Group []Member

// Run starts the queues, and returns when the context has ended and they have stopped.
func (g Group) Run(ctx context.Context) {
	for _, q := range g {
		q.Start(ctx)
	}
	<-ctx.Done()
	var stopping sync.WaitGroup
	for _, q := range g {
		stopping.Go(q.Wait)
	}
	stopping.Wait()
}

// Resume calls Resume on each queue.
func (g Group) Resume() {
	for _, q := range g {
		q.Resume()
	}
}

// Load adds up the work of the queues.
func (g Group) Load() (sum Load) {
	for _, q := range g {
		load := q.Load()
		sum.Queued += load.Queued
		sum.Running += load.Running
		sum.Scheduled += load.Scheduled
	}
	return sum
}
