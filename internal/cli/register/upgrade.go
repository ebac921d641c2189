package register

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// upgrade brings the rights of the installed agent up to date in every workspace that it serves. It returns the manifests
// that the chart does not make, without credentials.
func (r *registrar) upgrade(ctx context.Context) ([]byte, error) {
	workspaces, err := r.openServed(ctx)
	if err != nil {
		return nil, err
	}
	r.adoptPolicies(workspaces)
	apis, err := r.findAPIs(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.migrate(ctx); err != nil {
		return nil, err
	}
	for _, w := range workspaces {
		if err := r.upgradeWorkspace(ctx, w, apis); err != nil {
			return nil, fmt.Errorf("workspace %s: %w", w.source, w.server.Explain(err))
		}
	}
	if err := r.writeKubeconfigForUsers(workspaces); err != nil {
		return nil, err
	}
	return r.manifests(apis.needs, workspaces)
}

// openServed opens every workspace that the installed agent serves. Its error names all that cannot be upgraded.
func (r *registrar) openServed(ctx context.Context) (all []*upstream, _ error) {
	specs, err := r.listKubeconfigs()
	if err != nil {
		return nil, err
	}
	if len(r.installed.Credentials) == 0 {
		r.say("Note: the agent in the namespace %s is not known to serve any workspace.", r.agent.AgentNamespace)
	}
	var named []*upstream
	for _, spec := range specs {
		// A kubeconfig that leads to no workspace may still have a user who administers others.
		w, err := r.openWorkspace(ctx, spec)
		if err == nil {
			named = append(named, w)
		} else if ownSettings(spec) != nil {
			return nil, fmt.Errorf("workspace %s, which has settings of its own: %w", spec, err)
		}
	}
	var errs []error
	for _, served := range r.installed.Credentials {
		w, err := r.reach(ctx, served, named, specs)
		if err == nil {
			err = r.checkServed(ctx, w)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("workspace %s, of the origin %s: %w", served.LogicalCluster, served.Origin, err))
			continue
		}
		w.Charted = served.Charted
		all = append(all, w)
	}
	if errs != nil {
		return nil, errors.Join(append(errs, errors.New("nothing was changed: give a --from-kubeconfig for each, or unregister those that are gone"))...)
	}
	return all, nil
}

// reach takes the kubeconfig that names a served workspace, or else the first whose user is accepted there too.
func (r *registrar) reach(ctx context.Context, served install.Credential, named []*upstream, specs []config.Workspace) (w *upstream, err error) {
	if i := slices.IndexFunc(named, func(w *upstream) bool { return w.Origin == served.Origin }); i >= 0 {
		return named[i], nil
	}
	for _, spec := range specs {
		w, err = r.openWorkspace(ctx, config.Workspace{Kubeconfig: spec.Kubeconfig, Context: spec.Context, Path: served.LogicalCluster})
		if err == nil && w.Origin == served.Origin {
			return w, nil
		} else if err == nil {
			err = fmt.Errorf("%s has the origin %s", w.source, w.Origin)
		}
	}
	return nil, err
}

func (r *registrar) checkServed(ctx context.Context, w *upstream) error {
	if _, err := w.existingTarget(ctx, r.agent.SyncTargetName); err != nil {
		return err
	}
	return w.requireNamespaces(ctx, r.agent.Namespaces)
}

// existingTarget returns the SyncTarget. An upgrade never makes one, or a Secret in the cluster could choose a workspace to join.
func (w *upstream) existingTarget(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	target, err := w.server.Dynamic.Resource(api.SyncTargets).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("it has no SyncTarget %s: register it anew, with --add", name)
	}
	return target, w.server.Explain(err)
}

// upgradeWorkspace gives the agent the rights that its settings need, and no others, and says what that changes.
func (r *registrar) upgradeWorkspace(ctx context.Context, w *upstream, apis apis) error {
	needs := apis.needs
	target, err := w.existingTarget(ctx, needs.SyncTargetName)
	if err != nil {
		return err
	}
	if needs.Account, err = w.accountOf(ctx, target); err != nil {
		return err
	}
	changes, err := w.changes(ctx, upstreamObjects(needs), needs.SyncTargetName)
	if err != nil {
		return err
	}
	if !r.request.DryRun {
		if err := r.applyUpgrade(ctx, w, apis, needs, target); err != nil {
			return err
		}
	}
	switch {
	case len(changes) == 0:
		r.say("The rights of %s in %s are up to date.", needs.SyncTargetName, w.source)
	case r.request.DryRun:
		r.say("Dry run: the rights of %s in %s would change:%s", needs.SyncTargetName, w.source, changes)
	default:
		r.say("Changed the rights of %s in %s:%s", needs.SyncTargetName, w.source, changes)
	}
	return nil
}

func (r *registrar) applyUpgrade(ctx context.Context, w *upstream, apis apis, needs rights.Needs, target *unstructured.Unstructured) error {
	if err := w.publish(ctx, apis); err != nil {
		return err
	}
	if err := w.grant(ctx, needs, target); err != nil {
		return err
	}
	changesTarget := r.request.Default || len(needs.Labels) > 0 || r.request.Flags.Changed("labels")
	if !changesTarget {
		return nil
	}
	wasDefault, _, _ := unstructured.NestedBool(target.Object, "spec", "default")
	_, err := w.applyTarget(ctx, needs, wasDefault || r.request.Default)
	return err
}
