package sweep

import (
	"maps"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Orphans are the copies that no original vouches for. The controller of such a copy enters it here, the sweep says
// when it is due, and the controller then decides once more. A restart starts their grace anew.
type Orphans struct {
	// Changes hears of each that is entered or taken out.
	Changes watch.Listeners[workspace.Ref]

	log klog.Logger

	mu    sync.Mutex
	since map[workspace.Ref]time.Time
	due   map[workspace.Ref]bool
}

// NewOrphans returns an empty set.
func NewOrphans(log klog.Logger) *Orphans {
	return &Orphans{log: log, since: map[workspace.Ref]time.Time{}, due: map[workspace.Ref]bool{}}
}

// Set says whether a copy is an orphan.
func (o *Orphans) Set(ref workspace.Ref, orphan bool) {
	o.mu.Lock()
	_, known := o.since[ref]
	if !orphan {
		delete(o.since, ref)
		delete(o.due, ref)
	} else if !known {
		o.since[ref] = time.Now()
		o.log.Info("Found a copy without an original", "resource", ref.Resource, "object", klog.KRef(ref.Namespace, ref.Name))
	}
	o.mu.Unlock()
	if known != orphan {
		o.Changes.Notify(ref)
	}
}

// All returns since when each has been one.
func (o *Orphans) All() map[workspace.Ref]time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.since)
}

// Count returns their number.
func (o *Orphans) Count() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.since)
}

// MakeDue allows one attempt to remove an orphan.
func (o *Orphans) MakeDue(ref workspace.Ref) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, known := o.since[ref]; known {
		o.due[ref] = true
	}
}

// TakeDue uses that up, since the brake may hold by the time of a retry.
func (o *Orphans) TakeDue(ref workspace.Ref) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	due := o.due[ref]
	delete(o.due, ref)
	return due
}
