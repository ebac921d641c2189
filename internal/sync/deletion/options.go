package deletion

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// admissionLag bounds the time from the admission of a deletion until the watch shows it.
const admissionLag = 30 * time.Second

// Options remembers what kcp does not store of a user's deletion, for as long as the upstream object lasts.
type Options struct {
	// Graces hears of each object for which a grace period has been given.
	Graces watch.Listeners[workspace.Ref]

	target string

	mu       sync.Mutex
	policies map[types.UID]metav1.DeletionPropagation
	graces   map[types.UID]int64
}

func newOptions(target string) *Options {
	return &Options{target: target, policies: map[types.UID]metav1.DeletionPropagation{}, graces: map[types.UID]int64{}}
}

// changed is told of each change upstream.
func (d *Options) changed(c workspace.ResourceChange) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case c.Before == nil:
	case c.CameOrWent():
		delete(d.policies, c.Before.UID)
		delete(d.graces, c.Before.UID)
	case !c.After.Deleting || !workspace.Holds(c.After, d.target):
	case storedPolicy(c.After) != "":
		d.policies[c.After.UID] = storedPolicy(c.After)
	case !c.Before.Deleting && !c.Listed && !c.Answered:
		// This is the state that the deletion itself has written, so the collector has not taken a finalizer off yet.
		d.policies[c.After.UID] = metav1.DeletePropagationBackground
	}
}

func storedPolicy(o *watch.Object) metav1.DeletionPropagation {
	switch {
	case slices.Contains(o.Finalizers, metav1.FinalizerOrphanDependents):
		return metav1.DeletePropagationOrphan
	case slices.Contains(o.Finalizers, metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground
	}
	return ""
}

// Propagation returns the policy with which an object was deleted, or nothing if that is unknown.
func (d *Options) Propagation(o *watch.Object) metav1.DeletionPropagation {
	if stored := storedPolicy(o); stored != "" {
		return stored
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.policies[o.UID], recordedPolicy(o))
}

// recordedPolicy ignores a record that an object has inherited from an exported manifest.
func recordedPolicy(o *watch.Object) metav1.DeletionPropagation {
	record, _ := o.Mark(api.AnnotationDeletedWith)
	if policy, own := strings.CutPrefix(record, string(o.UID)+"/"); own {
		return metav1.DeletionPropagation(policy)
	}
	return ""
}

// Record returns the annotation that keeps an object's policy through a restart, or nothing if it has that or the policy is unknown.
func (d *Options) Record(o *watch.Object) string {
	if policy := d.Propagation(o); policy != "" && policy != recordedPolicy(o) {
		return string(o.UID) + "/" + string(policy)
	}
	return ""
}

// NoteGrace takes the grace period of a deletion that is being admitted, which may have none. As in a cluster, a second deletion
// can only shorten it. It is forgotten if the deletion turns out to have been refused.
func (d *Options) NoteGrace(r *workspace.Resource, ref workspace.Ref, uid types.UID, seconds *int64) {
	deleting := func() bool {
		o := r.Upstream.Get(ref.Namespace, ref.Name)
		return o != nil && o.UID == uid && o.Deleting
	}
	d.mu.Lock()
	if !deleting() {
		delete(d.graces, uid)
	}
	if earlier, given := d.graces[uid]; seconds != nil && (!given || *seconds < earlier) {
		d.graces[uid] = *seconds
	}
	d.mu.Unlock()
	if seconds == nil {
		return
	}
	d.Graces.Notify(ref)
	time.AfterFunc(admissionLag, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if !deleting() {
			delete(d.graces, uid)
		}
	})
}

// Grace returns the seconds that the deletion of an object has given it, or nil if its own setting holds.
func (d *Options) Grace(o *watch.Object) *int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if seconds, given := d.graces[o.UID]; given && o.Deleting {
		return &seconds
	}
	return nil
}
