package publish

import (
	"context"
	"sync"
)

// memo computes the value of each key once, however many ask at a time. It does not remember failures.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	slots map[K]*slot[V]
}

type slot[V any] struct {
	// turn is a lock that a waiter can give up on.
	turn   chan struct{}
	filled bool
	value  V
}

func (m *memo[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	var none V
	s := m.slot(key)
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	if !s.filled {
		value, err := compute()
		if err != nil {
			return none, err
		}
		s.value, s.filled = value, true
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
