package register

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/grant"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// join registers the cluster in each workspace that the request's kubeconfigs name.
func (r *registrar) join(ctx context.Context) ([]byte, error) {
	workspaces, err := r.openNamed(ctx)
	if err != nil {
		return nil, err
	}
	r.adoptPolicies(workspaces)
	apis, err := r.findAPIs(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range workspaces {
		if err := r.joinWorkspace(ctx, w, apis); err != nil {
			return nil, fmt.Errorf("workspace %s: %w", w.source, w.server.Explain(err))
		}
	}
	if err := r.writeKubeconfigForUsers(workspaces); err != nil {
		return nil, err
	}
	if r.installed.Charted && !r.request.Add {
		return chartValues(workspaces)
	}
	return r.manifests(apis.needs, workspaces)
}

// openNamed opens the workspaces that the request's kubeconfigs name, and checks that the cluster can join each.
func (r *registrar) openNamed(ctx context.Context) (all []*upstream, _ error) {
	specs, err := r.listKubeconfigs()
	if err != nil {
		return nil, err
	}
	for _, spec := range specs {
		w, err := r.openWorkspace(ctx, spec)
		if err == nil {
			err = cmp.Or(w.requireNamespaces(ctx, r.agent.Namespaces), w.grantor().CheckExport(ctx, r.request.Export), w.refuseHome(ctx))
		}
		if err != nil {
			return nil, fmt.Errorf("workspace %s: %w", spec, err)
		}
		if i := slices.IndexFunc(all, func(other *upstream) bool { return other.Origin == w.Origin }); i >= 0 {
			return nil, fmt.Errorf("%s and %s are the same workspace: leave one out", all[i].source, w.source)
		}
		if err := r.checkWay(w); err != nil {
			return nil, err
		}
		all = append(all, w)
	}
	return all, nil
}

// checkWay looks at the way to kcp that a new credential is to have.
func (r *registrar) checkWay(w *upstream) error {
	if err := r.request.Route.checkProxy(w.way, direct(w.server)); err != nil {
		return err
	}
	if warning := r.request.Route.warning(w.way, r.installed.Credentials); warning != "" {
		r.say("Warning: %s", warning)
	}
	return nil
}

// joinWorkspace makes the SyncTarget and the agent's account in one workspace, and sets the workspace's Kubeconfig.
func (r *registrar) joinWorkspace(ctx context.Context, w *upstream, apis apis) error {
	needs, export := apis.needs, r.request.Export
	if r.request.DryRun {
		return r.describeJoining(ctx, w, needs, export)
	}
	if err := w.grantor().Bind(ctx, export); err != nil {
		return err
	}
	if err := w.publish(ctx, apis); err != nil {
		return err
	}
	target, err := w.applyTarget(ctx, needs, api.SyncTargetSpec{Switches: api.Switches{Default: r.request.Default}})
	if err != nil {
		return err
	}
	if needs.Account, err = w.grantor().AccountOf(ctx, target); err != nil {
		return err
	}
	holder, err := w.grantor().Grant(ctx, needs, target)
	if err != nil {
		return err
	}
	end, err := r.issueCredential(ctx, w, holder)
	if err == nil {
		r.say("Registered %s in %s, with the origin %s. Start the agent before %s, when this credential ends.", needs.SyncTargetName, w.source, w.Origin, end)
	}
	return err
}

// describeJoining is the dry run of joinWorkspace.
func (r *registrar) describeJoining(ctx context.Context, w *upstream, needs rights.Needs, export apibinding.Export) (err error) {
	if needs.Account, err = w.grantor().ForeseeAccount(ctx, needs.SyncTargetName); err != nil {
		return err
	}
	r.say("Dry run: the token is a placeholder. %s would get:\n  SyncTarget %s", w.source, needs.SyncTargetName)
	if export != "" {
		r.say("  an APIBinding of %s, unless it has one", export)
	}
	return r.describeObjects(w, grant.Objects(needs))
}

// describeObjects ends a dry run.
func (r *registrar) describeObjects(w *upstream, objects []runtime.Object) error {
	for _, o := range objects {
		u, err := grant.ToUnstructured(o)
		if err != nil {
			return err
		}
		r.say("  %s", grant.Title(u))
	}
	return w.setToken("DRY-RUN")
}
