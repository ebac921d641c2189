package needs

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// A reconcile that found no user is removing the namespace when a new copy declares its need.
func TestNoUserGoesAheadOfARemoval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var needs Graph
		namespace, user := workspace.NamespaceRef("shop"), workspace.Ref{Resource: "pods", Namespace: "shop", Name: "web"}
		exists, ahead := true, make(chan bool, 1)
		q := queue.New(queue.Config[workspace.Ref, struct{}]{Workers: 2, Report: func(ref workspace.Ref, _ queue.Result) { needs.Finished(ref) },
			Reconcile: func(_ context.Context, ref workspace.Ref, _ *queue.Turn[struct{}]) error {
				if ref == namespace {
					needed := needs.Needed(ref)
					time.Sleep(time.Second)
					exists = needed
					return nil
				}
				needs.Declare(user, []workspace.Ref{namespace})
				err := needs.Await(user, func(_ workspace.Ref, outcome error) error { return outcome })
				if !errors.Is(err, queue.ErrWaiting) {
					ahead <- exists
				}
				return err
			},
		})
		needs.QueueOf = func(workspace.Ref) Queue { return q }
		go q.Run(t.Context())
		q.Add(namespace)
		time.Sleep(time.Second / 2)
		began := time.Now()
		q.Add(user)
		if there := <-ahead; !there || time.Since(began) != 3*time.Second/2 {
			t.Errorf("the user went ahead after %s, and whether the namespace was there is %t", time.Since(began), there)
		}
	})
}
