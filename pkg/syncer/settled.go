package syncer

import (
	"context"
	"sync"

	"k8s.io/client-go/util/workqueue"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// This file spares the passes that could find nothing to do: the one that follows an object's first writes,
// and one on a shared Secret or ConfigMap for each workload that names it.

// versions are the resource versions of an original and its copy. One that is absent has none.
type versions struct{ original, copied string }

func (p *pass) versions() versions {
	return versions{p.original.GetResourceVersion(), p.live.GetResourceVersion()}
}

func versionOf(o *watch.Object) string {
	if o == nil {
		return ""
	}
	return o.ResourceVersion
}

// settledQueue remembers the versions at which a key's last pass left nothing to do. Whatever else a pass
// depends on queues the key when it changes, and so makes it forget them.
type settledQueue struct {
	workqueue.TypedInterface[key]

	mu sync.Mutex
	at map[key]versions // zero while a pass is under way
}

func newSettledQueue() *settledQueue {
	return &settledQueue{TypedInterface: workqueue.NewTyped[key](), at: map[key]versions{}}
}

// Add queues a key for a full pass.
func (q *settledQueue) Add(k key) {
	q.mu.Lock()
	delete(q.at, k)
	q.mu.Unlock()
	q.TypedInterface.Add(k)
}

// changed queues a key for an event on its own original or copy, which may be the echo of a write.
func (q *settledQueue) changed(k key) { q.TypedInterface.Add(k) }

// begin reports whether a pass is needed. If so, end must follow.
func (q *settledQueue) begin(k key, now versions) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if now != (versions{}) && q.at[k] == now {
		return false
	}
	q.at[k] = versions{}
	return true
}

// end takes the versions at which the pass settled, or the zero value if it did not.
func (q *settledQueue) end(k key, at versions) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, undisturbed := q.at[k]; undisturbed && at != (versions{}) {
		q.at[k] = at
	} else {
		delete(q.at, k)
	}
}

// unlessSettled does the pass's work, if there can be any.
func (p *pass) unlessSettled(ctx context.Context, work func(context.Context) error) error {
	r, k := p.resource, p.key
	if !p.settled.begin(k, versions{versionOf(r.originals.Get(k.namespace, k.name)), versionOf(r.copies.Get(p.Map(k.namespace), k.name))}) {
		return nil
	}
	err := work(ctx)
	if err != nil {
		p.settledAt = versions{}
	}
	p.settled.end(k, p.settledAt)
	return err
}
