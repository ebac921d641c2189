package apis

import (
	"cmp"
	"context"
	"net/http"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Setup publishes the cluster's resources in a workspace, and starts the watches of each. It adds the cluster's OpenAPI to the
// routes that the gateway can ask for.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, discovery *Discovery, publisher *publish.Publisher, routes *http.ServeMux) {
	c := New(ctx, views, reporter, publisher)
	views.Upstream.CRDs.OnChange(ctx, c.CRDChanged)
	discovery.Changes.Add(ctx, c.Recheck)
	c.AddAll()
	if !views.Scope.Narrow { // Otherwise register makes the policies and the readers' binding.
		c.Guarded.Add(ctx, NewTypeChecks(views, reporter, publisher).Add)
		NewReaders(views, reporter).Add(struct{}{})
	}
	routes.Handle(tunnel.OpenAPIPattern, OpenAPI{Cluster: views.Cluster.Server, Wanted: views.Resources.Wanted})
	reporter.Status.AddPart(func(d *report.Draft) {
		d.KubernetesVersion = discovery.Served().Version
		for _, wanted := range views.Resources.Wanted().All {
			var served publish.Served
			if r := views.Resources.Get(wanted.Name); r != nil {
				served = r.Served
			}
			d.AddResource(wanted.Name, served, cmp.Or(wanted.Err, views.Health.Of(wanted.Name)))
		}
	})
}
