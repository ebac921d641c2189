package reports

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/report/board"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// sweep deletes each of this cluster's reports whose original it no longer holds. Its keys are the names of reports.
type sweep struct {
	own       apply.Client
	resources *workspace.Resources
	target    string
}

func setupSweep(ctx context.Context, views *workspace.Views, reporter *report.Reporter, own apply.Client) {
	s := sweep{own: own, resources: views.Resources, target: views.Target.Name}
	names := report.ChoreQueue(reporter, views.Options.Workers/4, s.reconcile)
	own.OnChange(ctx, func(c watch.Change) {
		if c.After != nil && c.CameOrWent() {
			names.Add(c.After.Name)
		}
	})
	views.Resources.Upstream.Add(ctx, func(c workspace.ResourceChange) {
		if !workspace.Holds(c.Before, s.target) || workspace.Holds(c.After, s.target) && !c.CameOrWent() {
			return
		}
		if name := api.ClusterReportName(s.target, c.Before.UID); own.Get("", name) != nil {
			names.Add(name)
		}
	})
}

func (s sweep) reconcile(ctx context.Context, name string, _ *queue.Turn[struct{}]) error {
	o := s.own.Get("", name)
	if err := s.resources.Started(); o == nil || err != nil {
		return err
	}
	ref := board.SubjectOf(o)
	if r := s.resources.Get(ref.Resource); r != nil {
		if err := workspace.Listed(r.Upstream, ref.Namespace); err != nil {
			return err
		}
		if original := r.Upstream.Get(ref.Namespace, ref.Name); workspace.Holds(original, s.target) && name == api.ClusterReportName(s.target, original.UID) {
			return nil
		}
	}
	return s.own.Delete(ctx, o, metav1.DeletePropagationBackground)
}
