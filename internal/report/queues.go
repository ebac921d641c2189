package report

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// ObjectQueue returns the queue of a controller whose keys are objects. A failure that lasts shows on its object. Each of the
// functions in finished is called after every reconcile.
func ObjectQueue[M comparable](
	r *Reporter, name string, workers int, reconcile func(context.Context, workspace.Ref, *queue.Turn[M]) error, finished ...func(workspace.Ref),
) *queue.Queue[workspace.Ref, M] {
	noteRight := followRights[workspace.Ref](r)
	q := queue.New(queue.Config[workspace.Ref, M]{Reconcile: reconcile, Workers: workers, Report: func(ref workspace.Ref, result queue.Result) {
		r.Failures.Report(name, ref, result)
		noteRight(ref, result)
		for _, f := range finished {
			f(ref)
		}
	}})
	r.working = append(r.working, q)
	return q
}

// ChoreQueue returns the queue of a controller whose failures concern no one object, and go to the log.
func ChoreQueue[K, M comparable](r *Reporter, workers int, reconcile func(context.Context, K, *queue.Turn[M]) error) *queue.Queue[K, M] {
	q := newChoreQueue(r, workers, reconcile)
	r.working = append(r.working, q)
	return q
}

// PeriodicQueue is ChoreQueue for a controller that always has a next turn, and so does not count as work left to do.
func PeriodicQueue(r *Reporter, reconcile func(context.Context, struct{}, *queue.Turn[struct{}]) error) *queue.Queue[struct{}, struct{}] {
	q := newChoreQueue(r, 1, reconcile)
	r.periodic = append(r.periodic, q)
	return q
}

func newChoreQueue[K, M comparable](r *Reporter, workers int, reconcile func(context.Context, K, *queue.Turn[M]) error) *queue.Queue[K, M] {
	noteRight := followRights[K](r)
	return queue.New(queue.Config[K, M]{Reconcile: reconcile, Workers: workers, LongestRetry: queue.ServerRetry, Report: func(key K, result queue.Result) {
		noteRight(key, result)
		if result.Err != nil {
			r.Failures.Count(result.Err)
		}
		if result.Lasting {
			r.Notices.Post(result.Err)
		}
	}})
}
