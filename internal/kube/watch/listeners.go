package watch

import (
	"context"
	"slices"
	"sync"
)

// Listeners are the functions to call when something happens. None may block. The zero value has none.
type Listeners[T any] struct {
	mu  sync.Mutex
	all []*func(T) // replaced, never changed
}

// Add keeps each function until the context ends.
func (l *Listeners[T]) Add(ctx context.Context, listeners ...func(T)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, listener := range listeners {
		l.all = append(slices.Clip(l.all), &listener)
		context.AfterFunc(ctx, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.all = slices.DeleteFunc(slices.Clone(l.all), func(other *func(T)) bool { return other == &listener })
		})
	}
}

// Notify calls them in the order in which they were added.
func (l *Listeners[T]) Notify(event T) {
	l.mu.Lock()
	all := l.all
	l.mu.Unlock()
	for _, listener := range all {
		(*listener)(event)
	}
}
