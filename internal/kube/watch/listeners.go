package watch

import (
	"context"
	"slices"
	"sync"
)

// Listeners are the functions to call when something happens. None may block. The zero value has none.
type Listeners[T any] struct {
	mu  sync.Mutex
	all []*[]func(T) // those of each Add; replaced, never changed
}

// Add keeps each function until the context ends.
func (l *Listeners[T]) Add(ctx context.Context, listeners ...func(T)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(slices.Clip(l.all), &listeners)
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.all = slices.DeleteFunc(slices.Clone(l.all), func(other *[]func(T)) bool { return other == &listeners })
	})
}

// Notify calls them in the order in which they were added.
func (l *Listeners[T]) Notify(event T) {
	l.mu.Lock()
	all := l.all
	l.mu.Unlock()
	for _, listeners := range all {
		for _, listener := range *listeners {
			listener(event)
		}
	}
}

// Call returns a listener that calls functions which do not need to know what has happened.
func Call[T any](functions ...func()) func(T) {
	return func(T) {
		for _, f := range functions {
			f()
		}
	}
}
