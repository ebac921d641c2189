// Package publish makes a workspace serve the cluster's resources that the settings name, and starts the watches of each.
//
// Discovery follows what the cluster serves, for all workspaces. In each workspace, a controller has every resource
// published and then enters it into workspace.Resources, where the other features find it. The sub-packages do not depend on
// a running agent, and the commands use them too:
//
//   - crds computes CRDs from what the cluster serves, and makes no request.
//   - publisher writes them to a workspace, unless something else provides the API there.
//   - apiexport puts them into an APIExport instead, and apibinding reads what a workspace gets from such exports.
//   - guard works around kcp's handling of lists in strategic merge patches.
package publish

import (
	"cmp"
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/publish/guard"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// InstallOwnAPIs makes a workspace serve SyncTargets and Placements, which the agent needs before any feature is set up. It
// returns the workspace's Publisher, for Setup.
func InstallOwnAPIs(ctx context.Context, views *workspace.Views, discovery *Discovery) (*publisher.Publisher, error) {
	p := publisher.New(discovery.source, views.Upstream.Server.REST, views.Scope.Narrow)
	if views.Scope.Narrow {
		return p, p.Install(ctx, api.SyncTargetCRD())
	}
	return p, p.InstallOwn(ctx)
}

// Setup publishes the cluster's resources in a workspace, and starts the watches of each. It adds the cluster's OpenAPI and
// version to the routes that the gateway can ask for.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, discovery *Discovery, p *publisher.Publisher, routes *http.ServeMux) {
	c := newController(ctx, views, reporter, p)
	views.Upstream.CRDs.OnChange(ctx, c.crdChanged)
	discovery.changes.Add(ctx, c.recheck)
	c.addAll()
	if !views.Scope.Narrow { // Otherwise register has made the binding.
		report.ChoreQueue(reporter, 1, readers{views.Upstream.Server, views.Target}.reconcile).Add(struct{}{})
	}
	routes.Handle(tunnel.OpenAPIPattern, openAPI{cluster: views.Cluster.Server, wanted: views.Resources.Wanted})
	routes.HandleFunc(tunnel.VersionPath, func(w http.ResponseWriter, _ *http.Request) {
		tunnel.Answer(w, http.StatusOK, tunnel.ClusterVersion{Target: views.Target.Name, GitVersion: discovery.Served().Version})
	})
	reporter.Status.AddPart(func(d *report.Draft) {
		d.KubernetesVersion = discovery.Served().Version
		d.Resources = resourceStatuses(views)
	})
}

// resourceStatuses says, for each resource that the settings name, whether it syncs.
func resourceStatuses(views *workspace.Views) (all []api.ResourceStatus) {
	for _, wanted := range views.Resources.Wanted().All {
		var served publisher.Served
		if r := views.Resources.Get(wanted.Name); r != nil {
			served = r.Served
		}
		ready := report.Readiness(cmp.Or(wanted.Err, views.Health.Of(wanted.Name)))
		if ready.Status == metav1.ConditionTrue && served.ServerSideApplyOnly {
			ready.Reason, ready.Message = "ServerSideApplyOnly", guard.Advice
		}
		all = append(all, api.ResourceStatus{Name: wanted.Name, Version: served.Version, Conditions: []metav1.Condition{ready}})
	}
	return all
}
