package show

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// listed shows the objects of one resource that --show lists.
type listed struct {
	writer    writer
	cluster   apply.Client
	withholds func(workspace.Ref) bool
	claims    claims
}

func setupListed(ctx context.Context, views *workspace.Views, reporter *report.Reporter, r resources.Resource, withholds func(workspace.Ref) bool) {
	l := &listed{
		cluster: views.Cluster.Whole(ctx, r.GroupVersionResource), withholds: withholds,
		claims: claims{views.Resources, views.Lineage, views.Cluster.Namespaces},
	}
	work := report.ObjectQueue(reporter, "show", 1, l.reconcile)
	add := func(name string) { work.Add(workspace.Ref{Resource: r.Name, Name: name}) }
	l.writer = watchUpstream(ctx, views, reporter, r, add)

	views.Health.Require(ctx, l.cluster)
	l.cluster.OnChange(ctx, func(change watch.Change) { add(change.Latest().Name) })
	onEdit(ctx, views, l.cluster.Store, add)
	if l.writer.kind.BoundTo == "" {
		return
	}
	views.Resources.Upstream.Add(ctx, func(change workspace.ResourceChange) {
		if volume := change.Latest().Text("spec.volumeName"); change.Resource.Role == kinds.Claim && volume != "" {
			add(volume)
		}
	})
}

func (l *listed) reconcile(ctx context.Context, ref workspace.Ref, _ *queue.Turn[struct{}]) error {
	if err := l.cluster.Listed(""); err != nil {
		return err
	}
	o := l.cluster.Get("", ref.Name)
	if o == nil || l.withholds(ref) {
		return l.writer.show(ctx, ref, nil)
	}
	local, err := l.claims.confine(ctx, l.writer.kind, o)
	if err != nil {
		return err
	}
	return l.writer.show(ctx, ref, local)
}
