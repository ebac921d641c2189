package mirror

import (
	"cmp"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Backlog has the children whose latest state may not be upstream yet. The zero value has none.
type Backlog struct {
	mu          sync.Mutex
	byNamespace map[string]map[workspace.Ref]span
}

// span is from the first change that has not been shown to the last.
type span struct{ first, last time.Time }

// Add notes that a child has changed.
func (b *Backlog) Add(child workspace.Ref, at time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byNamespace == nil {
		b.byNamespace = map[string]map[workspace.Ref]span{}
	}
	if b.byNamespace[child.Namespace] == nil {
		b.byNamespace[child.Namespace] = map[workspace.Ref]span{}
	}
	children := b.byNamespace[child.Namespace]
	children[child] = span{cmp.Or(children[child].first, at), at}
}

// Done notes that a child has been dealt with, as it was at a time.
func (b *Backlog) Done(child workspace.Ref, asOf time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	children := b.byNamespace[child.Namespace]
	if last := children[child].last; last.After(asOf) {
		children[child] = span{asOf, last}
	} else if delete(children, child); len(children) == 0 {
		delete(b.byNamespace, child.Namespace)
	}
}

// Behind reports whether a namespace has a change from before a time that has not been dealt with.
func (b *Backlog) Behind(namespace string, before time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, changes := range b.byNamespace[namespace] {
		if changes.first.Before(before) {
			return true
		}
	}
	return false
}
