package report

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const messageLimit = 1000

// Failures are the objects that have been out of sync for a while. The SyncTarget lists them, and each gets an Event.
type Failures struct {
	// Changes hears of each that begins, changes or ends.
	Changes watch.Listeners[workspace.Ref]

	log     klog.Logger
	metrics *metrics.Metrics

	mu    sync.Mutex
	byRef map[workspace.Ref]failure
}

type failure struct{ controller, reason, message string }

// Report takes the result of one controller's reconcile of an object.
func (f *Failures) Report(controller string, ref workspace.Ref, result queue.Result) {
	if result.Err == nil {
		if f.replace(ref, failure{controller: controller}) {
			f.log.Info("In sync again", "resource", ref.Resource, "object", klog.KRef(ref.Namespace, ref.Name))
		}
		return
	}
	f.log.V(2).Info("Will retry", "resource", ref.Resource, "object", klog.KRef(ref.Namespace, ref.Name), "cause", result.Err)
	reason := f.Count(result.Err)
	if !result.Lasting {
		return
	}
	message := Shorten(result.Err.Error())
	// A server's trouble is logged once, not for each object that meets it.
	if f.replace(ref, failure{controller, reason, message}) && !connect.Transient(result.Err) {
		f.log.Info("Not in sync", "resource", ref.Resource, "object", klog.KRef(ref.Namespace, ref.Name), "reason", reason, "cause", message)
	}
}

// Shorten cuts out the middle of a long message, where the cluster quotes a whole value. The cause stands at the end.
func Shorten(message string) string {
	if message = strings.ReplaceAll(message, "\n", "; "); len(message) <= messageLimit {
		return message
	}
	return strings.ToValidUTF8(message[:messageLimit/2]+" ... "+message[len(message)-messageLimit/2:], "")
}

// Count adds a failed attempt to the metrics, and returns its reason.
func (f *Failures) Count(err error) (reason string) {
	reason = api.ReasonFailed
	if problem, ok := errors.AsType[*queue.Problem](err); ok {
		reason = problem.Reason
	}
	if connect.Transient(err) && !queue.Quiet(err) {
		f.metrics.Failed("ServerUnavailable")
	} else if !queue.Quiet(err) {
		f.metrics.Failed(reason)
	}
	return reason
}

// replace records an object's failure, and reports whether it is new. A failure without a reason ends the one from the same controller.
func (f *Failures) replace(ref workspace.Ref, next failure) bool {
	f.mu.Lock()
	before := f.byRef[ref]
	changed := before != next && (next.reason != "" || before.controller == next.controller)
	if f.byRef == nil {
		f.byRef = map[workspace.Ref]failure{}
	}
	if changed && next.reason == "" {
		delete(f.byRef, ref)
	} else if changed {
		f.byRef[ref] = next
	}
	f.mu.Unlock()
	if changed {
		f.Changes.Notify(ref)
	}
	return changed
}

// Get returns an object's failure. It has no reason if there is none.
func (f *Failures) Get(ref workspace.Ref) (reason, message string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byRef[ref].reason, f.byRef[ref].message
}

// List returns the failures, sorted by object.
func (f *Failures) List() []api.Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	var list []api.Failure
	for ref, v := range f.byRef {
		list = append(list, api.Failure{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name, Reason: v.reason, Message: v.message})
	}
	slices.SortFunc(list, CompareFailures)
	return list
}

// CompareFailures orders failures by their objects.
func CompareFailures(a, b api.Failure) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name))
}
