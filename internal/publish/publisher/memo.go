package publisher

import (
	"context"
	"sync"
	"time"
)

// memo computes the value of each key once, however many ask at a time. It does not remember failures.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	slots map[K]*slot[V]
}

type slot[V any] struct {
	// turn is a lock that a waiter can give up on.
	turn chan struct{}
	// begun is when the computation of the value began. It is zero while there is no value.
	begun time.Time
	value V
}

func (m *memo[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	return m.since(ctx, key, time.Time{}, compute)
}

// since is like get, but computes the value again unless its computation began after earliest.
func (m *memo[K, V]) since(ctx context.Context, key K, earliest time.Time, compute func() (V, error)) (V, error) {
	var none V
	s := m.slot(key)
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	if !s.begun.After(earliest) {
		begun := time.Now()
		value, err := compute()
		if err != nil {
			return none, err
		}
		s.value, s.begun = value, begun
	}
	return s.value, nil
}

func (m *memo[K, V]) slot(key K) *slot[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.slots == nil {
		m.slots = map[K]*slot[V]{}
	}
	if m.slots[key] == nil {
		m.slots[key] = &slot[V]{turn: make(chan struct{}, 1)}
	}
	return m.slots[key]
}
