package report

import (
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Remarks are things that users should know about objects that are in sync. Each remark gets a Warning, but is not a failure.
type Remarks struct {
	// Changes hears of each that begins or changes.
	Changes watch.Listeners[workspace.Ref]

	mu    sync.Mutex
	byRef map[workspace.Ref][]remark // the latest last
}

type remark struct{ reason, message string }

// Set replaces an object's remark of that reason. An empty message removes it.
func (r *Remarks) Set(ref workspace.Ref, reason, message string) {
	next := remark{reason, Shorten(message)}
	if r.replace(ref, next, func(old remark) bool { return old.reason == reason }) {
		r.Changes.Notify(ref)
	}
}

// replace removes the outdated remarks of an object, and reports whether it has added a new one.
func (r *Remarks) replace(ref workspace.Ref, next remark, outdated func(remark) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.byRef[ref], next) {
		return false
	}
	all := slices.DeleteFunc(r.byRef[ref], outdated)
	if next.message != "" {
		all = append(all, next)
	}
	if delete(r.byRef, ref); len(all) > 0 {
		r.byRef[ref] = all
	}
	return next.message != ""
}

// flashTime leaves time for an Event to be written.
const flashTime = time.Minute

// Flash is Set for something that has happened once.
func (r *Remarks) Flash(ref workspace.Ref, reason, message string) {
	r.Set(ref, reason, message)
	time.AfterFunc(flashTime, func() {
		r.replace(ref, remark{}, func(old remark) bool { return old == remark{reason, Shorten(message)} })
	})
}

// Get returns an object's latest remark. It has no reason if there is none.
func (r *Remarks) Get(ref workspace.Ref) (reason, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if all := r.byRef[ref]; len(all) > 0 {
		return all[len(all)-1].reason, all[len(all)-1].message
	}
	return "", ""
}
