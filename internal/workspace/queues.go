package workspace

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
)

// ObjectQueue returns the queue of a controller whose keys are objects. Its failures show on them, and each of its
// reconciles wakes those who wait for it.
func ObjectQueue[M comparable](w *Workspace, name string, workers int, reconcile func(context.Context, Ref, *queue.Turn[M]) error) *queue.Queue[Ref, M] {
	return queue.New(queue.Config[Ref, M]{Reconcile: reconcile, Workers: workers, Report: func(ref Ref, result queue.Result) {
		w.Failures.Report(name, ref, result)
		w.Needs.Finished(ref)
	}})
}

// ChoreQueue returns the queue of a controller whose failures concern no one object, and go to the log.
func ChoreQueue[K, M comparable](w *Workspace, workers int, reconcile func(context.Context, K, *queue.Turn[M]) error) *queue.Queue[K, M] {
	return queue.New(queue.Config[K, M]{Reconcile: reconcile, Workers: workers, LongestRetry: queue.ServerRetry, Report: func(_ K, result queue.Result) {
		if result.Err != nil {
			w.Failures.Count(result.Err)
		}
		if result.Lasting {
			w.Notices.Post(result.Err)
		}
	}})
}
