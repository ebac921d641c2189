// Package reports carries the status of an original that runs in several clusters to the one agent that writes the sum.
package reports

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/report/board"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Reports are those of one workspace.
type Reports struct {
	*board.Board
	target string
}

// Setup returns the Reports of a workspace, and deletes this cluster's when their originals have left it.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, apis workspace.Installer) *Reports {
	r := &Reports{board.New(ctx, views, reporter, apis, api.LabelReporter), views.Target.Name}
	setupSweep(ctx, views, reporter, r.Own)
	return r
}

// Write keeps this cluster's report on an original.
func (r *Reports) Write(ctx context.Context, ref workspace.Ref, uid types.UID, status string, gone bool) error {
	return r.Board.Write(ctx, api.ClusterReportName(r.target, uid), ref, api.ClusterReportSpec{Status: status, Gone: gone})
}

// Read returns the function that gives each cluster's report on an original.
func (r *Reports) Read(ref workspace.Ref, uid types.UID) (func(cluster string) api.ClusterReportSpec, error) {
	named, err := r.Board.Read(ref)
	return func(cluster string) api.ClusterReportSpec { return named(api.ClusterReportName(cluster, uid)) }, err
}
