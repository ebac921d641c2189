package register

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
		if err := r.joinWorkspace(ctx, w, apis, r.request.Export); err != nil {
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
			err = cmp.Or(w.requireNamespaces(ctx, r.agent.Namespaces), r.request.Export.check(ctx, w.server))
		}
		if err != nil {
			return nil, fmt.Errorf("workspace %s: %w", spec, err)
		}
		if i := slices.IndexFunc(all, func(other *upstream) bool { return other.Origin == w.Origin }); i >= 0 {
			return nil, fmt.Errorf("%s and %s are the same workspace: leave one out", all[i].source, w.source)
		}
		if err := r.request.Route.checkProxy(w.way, direct(w.server)); err != nil {
			return nil, err
		}
		if warning := r.request.Route.warning(w.way, r.installed.Credentials); warning != "" {
			r.say("Warning: %s", warning)
		}
		all = append(all, w)
	}
	return all, nil
}

// joinWorkspace makes the SyncTarget and the agent's account in one workspace, and sets the workspace's Kubeconfig.
func (r *registrar) joinWorkspace(ctx context.Context, w *upstream, apis apis, export Export) error {
	needs := apis.needs
	if r.request.DryRun {
		return r.describeJoining(ctx, w, needs, export)
	}
	if err := export.bind(ctx, w.server); err != nil {
		return err
	}
	if err := w.publish(ctx, apis); err != nil {
		return err
	}
	target, err := w.applyTarget(ctx, needs, r.request.Default)
	if err != nil {
		return err
	}
	if needs.Account, err = w.accountOf(ctx, target); err != nil {
		return err
	}
	if err := w.grant(ctx, needs, target); err != nil {
		return err
	}
	token, err := w.requestToken(ctx, needs.Account)
	if err != nil {
		return err
	}
	if err := r.tryToken(ctx, w, token.Token); err != nil {
		return err
	}
	r.say("Registered %s in %s, with the origin %s. Start the agent before %s, when this credential ends.",
		needs.SyncTargetName, w.source, w.Origin, token.ExpirationTimestamp.UTC().Format("2006-01-02 15:04 MST"))
	return w.setToken(token.Token)
}

// describeJoining is the dry run of joinWorkspace.
func (r *registrar) describeJoining(ctx context.Context, w *upstream, needs rights.Needs, export Export) (err error) {
	if needs.Account, err = w.foreseeAccount(ctx, needs.SyncTargetName); err != nil {
		return err
	}
	r.say("Dry run: the token is a placeholder. %s would get:\n  SyncTarget %s", w.source, needs.SyncTargetName)
	if export != "" {
		r.say("  an APIBinding of %s, unless it has one", export)
	}
	for _, o := range upstreamObjects(needs) {
		u, err := toUnstructured(o)
		if err != nil {
			return err
		}
		r.say("  %s", title(u))
	}
	return w.setToken("DRY-RUN")
}
