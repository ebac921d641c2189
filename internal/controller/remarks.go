package controller

import (
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// Remarks are what owners should know about objects that are in sync. Each gets an Event, and counts as no failure.
type Remarks struct {
	// Changes hears of each that begins or changes.
	Changes watch.Listeners[Ref]

	byRef sync.Map
}

type remark struct{ reason, message string }

// Set replaces an object's remark. An empty message removes it.
func (r *Remarks) Set(ref Ref, reason, message string) {
	next := remark{reason, shorten(message)}
	if message == "" {
		r.byRef.Delete(ref)
	} else if before, _ := r.byRef.Swap(ref, next); before != next {
		r.Changes.Notify(ref)
	}
}

// flashTime leaves time for an Event to be written.
const flashTime = time.Minute

// Flash is Set for something that has happened once.
func (r *Remarks) Flash(ref Ref, reason, message string) {
	r.Set(ref, reason, message)
	time.AfterFunc(flashTime, func() { r.byRef.CompareAndDelete(ref, remark{reason, shorten(message)}) })
}

// Get returns an object's remark. It has no reason if there is none.
func (r *Remarks) Get(ref Ref) (reason, message string) {
	found, _ := r.byRef.Load(ref)
	got, _ := found.(remark)
	return got.reason, got.message
}
