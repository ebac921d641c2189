package register

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/grant"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/printable"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

const (
	workspacesAtOnce = 8
	// workspaceTime keeps one that hangs, as on a webhook of its own, from holding up the command for good.
	workspaceTime = 2 * time.Minute
)

// upgrade brings the rights of the installed agent up to date: in its home, and in every workspace that it serves without one. It
// returns the manifests that the chart does not make, without credentials.
func (r *registrar) upgrade(ctx context.Context) ([]byte, error) {
	served, err := r.servedWithoutHome(ctx)
	if err != nil {
		return nil, err
	}
	workspaces, err := r.openServed(ctx, served)
	if err != nil {
		return nil, err
	}
	if len(workspaces) == 0 && len(served) > 0 && r.home == nil {
		return nil, errors.New("none of the agent's workspaces can be upgraded, so nothing was changed: give a --from-kubeconfig for each, or unregister those that are gone")
	}
	r.adoptPolicies(workspaces)
	apis, err := r.findAPIs(ctx)
	if err != nil {
		return nil, err
	}
	if r.cluster != nil {
		if err := r.migrate(ctx); err != nil {
			return nil, err
		}
	}
	if r.home != nil {
		if err := r.upgradeHome(ctx, apis); err != nil {
			return nil, r.home.server.Explain(err)
		}
	}
	upgraded := eachWorkspace(ctx, workspaces, func(ctx context.Context, w *upstream) (*upstream, error) {
		return w, r.passOver(w.Credential, w.server.Explain(r.upgradeWorkspace(ctx, w, apis)))
	})
	if missed := len(served) - len(upgraded); missed > 0 && len(upgraded) == 0 && r.home == nil {
		return nil, errors.New("none of the agent's workspaces could be upgraded")
	} else if missed > 0 {
		r.say("Warning: %d of %d workspaces were passed over. Mend each and run this again, or unregister those that are gone.", missed, len(served))
	}
	if err := r.writeKubeconfigForUsers(upgraded); err != nil {
		return nil, err
	}
	return r.manifests(apis.needs, upgraded)
}

// eachWorkspace does some at a time, and returns the results of those that succeed, in order.
func eachWorkspace[T any](ctx context.Context, all []T, do func(context.Context, T) (*upstream, error)) []*upstream {
	var work errgroup.Group
	work.SetLimit(workspacesAtOnce)
	results := make([]*upstream, len(all))
	for i, item := range all {
		work.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, workspaceTime)
			defer cancel()
			if w, err := do(ctx, item); err == nil {
				results[i] = w
			}
			return nil // The others go on.
		})
	}
	_ = work.Wait()
	return slices.DeleteFunc(results, func(w *upstream) bool { return w == nil })
}

// passOver names a workspace that has failed, and returns its error.
func (r *registrar) passOver(c install.Credential, err error) error {
	if err != nil {
		r.say("%s", printable.Line(fmt.Sprintf("Warning: passing over the workspace %s, of the origin %s: %v", c.LogicalCluster, c.Origin, err)))
	}
	return err
}

// openServed returns those of the agent's workspaces that can be upgraded.
func (r *registrar) openServed(ctx context.Context, served []install.Credential) ([]*upstream, error) {
	specs, err := r.listKubeconfigs()
	if err != nil {
		return nil, err
	}
	if len(served) == 0 && r.home == nil {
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
	return eachWorkspace(ctx, served, func(ctx context.Context, c install.Credential) (*upstream, error) {
		w, err := r.reach(ctx, c, named, specs)
		if err == nil {
			w.Charted, err = c.Charted, r.checkServed(ctx, w)
		}
		return w, r.passOver(c, err)
	}), nil
}

// reach takes the kubeconfig that names a served workspace, or else the first whose user is accepted there too.
func (r *registrar) reach(ctx context.Context, served install.Credential, named []*upstream, specs []config.Workspace) (w *upstream, err error) {
	if i := slices.IndexFunc(named, func(w *upstream) bool { return w.Origin == served.Origin }); i >= 0 {
		return named[i], nil
	}
	if !connect.IsLogicalCluster(served.LogicalCluster) {
		return nil, errors.New("its credential names no logical cluster: register it anew, with --add")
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
	if needs.Account, err = w.grantor().AccountOf(ctx, target); err != nil {
		return err
	}
	changes, err := w.changes(ctx, grant.Objects(needs), needs.SyncTargetName)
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
	if _, err := w.grantor().Grant(ctx, needs, target); err != nil {
		return err
	}
	changesTarget := r.request.Default || len(needs.Labels) > 0 || r.request.Flags.Changed("labels")
	if !changesTarget {
		return nil
	}
	wasDefault, _, _ := unstructured.NestedBool(target.Object, "spec", "default")
	_, err := w.applyTarget(ctx, needs, api.SyncTargetSpec{Switches: api.Switches{Default: wasDefault || r.request.Default}})
	return err
}
