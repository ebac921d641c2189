package workload

import (
	"context"
	"strings"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// countUpstream has kcp enforce a quota's limits on the objects that only the workspace has all of. Of several clusters, the first does that.
func (d down) countUpstream(ctx context.Context, o *object) error {
	if o.Resource != kinds.ResourceQuotas {
		return nil
	}
	anchors := 1
	if placed := workspace.LabelOf(o.original.Object).Or(workspace.LabelOf(o.namespace)).Placed(); len(placed.Members) > 0 {
		if placed.Primary() != d.target {
			return nil
		}
		secrets := d.translation.resources.Get(kinds.Secrets)
		if secrets == nil {
			return d.translation.resources.NotRunning(kinds.Secrets)
		} else if err := workspace.Listed(secrets.Upstream, o.Namespace); err != nil {
			return err
		}
		// A cluster that the Namespace has left keeps its anchor there, and a dead one could not even delete it.
		anchors = len(placed.Members)
		for _, secret := range secrets.Upstream.In(o.Namespace) {
			if cluster, isAnchor := strings.CutPrefix(secret.Name, api.AnchorName("")); isAnchor && !placed.Has(cluster) && d.placer.Has(cluster) {
				anchors++
			}
		}
	}
	counted := translate.WithCounts(o.original.Content, anchors)
	if counted == nil {
		return nil
	}
	// A controller that owns the quota may take the limits out again and again.
	if pause := o.Memo.counts.Repair(time.Now()); pause > 0 {
		problem := queue.Problemf(api.ReasonContested, "something in the workspace keeps removing the quota's limits with count/, so they are put back less often: "+
			"have it write count/secrets in place of secrets, and likewise for configmaps and resourcequotas")
		problem.RetryAfter = pause
		return problem
	}
	return o.setOriginal(o.resource.Upstream.Update(ctx, o.original, counted))
}
