package quota

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// removeLeftovers deletes the shares of a workspace which has no quota any more. It finds them in
// the cache of synced ResourceQuotas, and so costs no request while there are none.
func removeLeftovers(ctx context.Context, views *workspace.Views, reporter *report.Reporter) {
	q := report.ChoreQueue(reporter, 1, func(ctx context.Context, ref workspace.Ref, _ *queue.Turn[struct{}]) error {
		r := views.Resources.Get(ref.Resource)
		if r == nil {
			return nil
		} else if views.Target.Spec().Paused {
			return queue.ErrWaiting
		}
		if share := r.Cluster.Get(ref.Namespace, ref.Name); r.Cluster.Applied(share) {
			return r.Cluster.Delete(ctx, share, metav1.DeletePropagationBackground)
		}
		return nil
	})
	views.Resources.Cluster.Add(ctx, func(c workspace.ResourceChange) {
		if ref := c.Ref(); ref.Name == api.QuotaName && ref.Resource == resourceQuotas.Resource {
			q.Add(ref)
		}
	})
}
