package queue

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// ReasonInternal says that the agent panicked or hung on this object, and goes on with the others. Please report it, with the log.
// After a hang, restart the agent.
const ReasonInternal = "InternalError"

const (
	// Timeout ends a reconcile's context. It is a little over the minute after which an API server gives up by itself.
	Timeout = 70 * time.Second
	// grace is how long a reconcile may outlast its context before it counts as hung.
	grace = 2 * time.Second
)

// Run is Start and Wait.
func (q *Queue[K, M]) Run(ctx context.Context) {
	q.Start(ctx)
	q.Wait()
}

// Start has it work until the context ends. Wait must follow.
func (q *Queue[K, M]) Start(ctx context.Context) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ctx = ctx
	for range q.line {
		q.hire()
	}
}

// Wait returns when the context and the reconciles under way have ended. It does not wait for one that hangs: with its
// context ended, that can send no request.
func (q *Queue[K, M]) Wait() {
	<-q.ctx.Done()
	q.mu.Lock()
	for _, e := range q.entries {
		e.stopTimer()
	}
	idle := q.working == 0
	q.mu.Unlock()
	if !idle {
		select {
		case <-q.stopped:
		case <-time.After(grace):
		}
	}
}

// hire and dismiss need the lock.
func (q *Queue[K, M]) hire() {
	if q.ctx != nil && q.ctx.Err() == nil && q.working < q.config.Workers {
		q.working++
		go q.work()
	}
}

func (q *Queue[K, M]) dismiss() {
	if q.working--; q.working == 0 && q.ctx.Err() != nil {
		close(q.stopped)
	}
}

func (q *Queue[K, M]) work() {
	for {
		key, e, turn := q.next()
		if e == nil {
			return
		}
		began := time.Now()
		watchdog := time.AfterFunc(Timeout+grace, func() { q.replaceHungWorker(key) })
		err := q.reconcile(key, turn)
		replaced := !watchdog.Stop()
		if result := q.finish(key, e, turn, began, err); q.ctx.Err() == nil {
			q.config.Report(key, result)
		}
		if replaced {
			return
		}
	}
}

// next returns no entry, and dismisses the worker, if there is nothing to do.
func (q *Queue[K, M]) next() (key K, _ *entry[M], _ *Turn[M]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.line) == 0 || q.ctx.Err() != nil {
		q.line = nil
		q.dismiss()
		return key, nil, nil
	}
	key, q.line = q.line[0], q.line[1:]
	e := q.entries[key]
	e.stopTimer()
	e.queued, e.running = false, true
	return key, e, &Turn[M]{Memo: e.memo}
}

func (q *Queue[K, M]) reconcile(key K, turn *Turn[M]) (err error) {
	ctx, cancel := context.WithTimeout(q.ctx, Timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			klog.FromContext(ctx).Error(fmt.Errorf("%v", cause), "Recovered from a panic", "key", key, "stack", string(debug.Stack()))
			*turn = Turn[M]{}
			// The panic's own words could quote a Secret.
			err = &Problem{Err: errors.New("the agent has a fault that this object brings out: see the panic in its log"), Reason: ReasonInternal, RetryAfter: refusalRetry}
		}
	}()
	return q.config.Reconcile(ctx, key, turn)
}

// replaceHungWorker leaves the key running, so that it never takes a second worker.
func (q *Queue[K, M]) replaceHungWorker(key K) {
	q.mu.Lock()
	q.dismiss()
	q.hire()
	q.mu.Unlock()
	q.config.Report(key, Result{Lasting: true, Err: Problemf(ReasonInternal, "the agent has been stuck on it for over %s: restart the agent", Timeout)})
}

func (q *Queue[K, M]) finish(key K, e *entry[M], turn *Turn[M], began time.Time, err error) Result {
	q.mu.Lock()
	defer q.mu.Unlock()
	result := Result{Err: err}
	if err == nil {
		e.failures = failures{}
	} else {
		var retry time.Duration
		retry, result.Lasting = e.failures.add(err, q.config.LongestRetry)
		q.addAfter(key, e, retry, Quiet(err))
	}
	if turn.after > 0 {
		q.addAfter(key, e, turn.after, true)
	}
	again := e.queued || e.resumed && errors.Is(err, watch.ErrNotListed) ||
		slices.ContainsFunc(e.changes, func(version string) bool { return !slices.Contains(turn.accounted, version) })
	e.memo, e.began, e.err = turn.Memo, began, err
	e.queued, e.running, e.changes, e.resumed = false, false, nil, false

	if again {
		q.add(key, e)
	} else if err == nil && e.timer == nil {
		q.rest(key, e)
	}
	return result
}
