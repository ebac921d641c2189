package pace

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Fresh lets the callers who wait together share one read. It is no cache: each gets the result of a read that began after its call.
// The zero value is ready.
type Fresh[T any] struct {
	once sync.Once
	turn *semaphore.Weighted
	// begun counts the reads, and last is the number of the one that gave the value.
	begun atomic.Uint64
	last  uint64
	value T
}

// Read shares no failure, which may be that of one caller's context.
func (f *Fresh[T]) Read(ctx context.Context, read func() (T, error)) (value T, err error) {
	before := f.begun.Load()
	f.once.Do(func() { f.turn = semaphore.NewWeighted(1) })
	if err := f.turn.Acquire(ctx, 1); err != nil {
		return value, err
	}
	defer f.turn.Release(1)
	if f.last > before {
		return f.value, nil
	}
	number := f.begun.Add(1)
	if value, err = read(); err == nil {
		f.last, f.value = number, value
	}
	return value, err
}
