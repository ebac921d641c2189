package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/cli/installed"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// findServed reaches each workspace of the installed agent, or names all that it cannot.
func (r *Request) findServed(ctx context.Context) ([]*registered, error) {
	specs, err := r.listSpecs()
	if err != nil {
		return nil, err
	} else if len(r.agent.Workspaces) == 0 {
		return nil, errors.New("the agent is not known to serve any workspace: give --to-kubeconfig, or the values that register printed too")
	}
	var named, all []*registered
	for _, spec := range specs {
		// One that leads nowhere may still be good for other workspaces.
		if w, err := r.findWorkspace(ctx, spec); err == nil {
			named = append(named, w)
		} else if !reflect.DeepEqual(spec, config.Workspace{Kubeconfig: spec.Kubeconfig, Context: spec.Context, Path: spec.Path}) {
			return nil, fmt.Errorf("workspace %s, which has settings of its own: %w", spec, err)
		}
	}
	var errs []error
	for _, served := range r.agent.Workspaces {
		w, err := r.reach(ctx, served, named, specs)
		if err == nil {
			w.Server, w.charted = cmp.Or(r.WorkloadServer, served.Server), served.Charted
			if !r.Flags.Changed("dns-image") && served.DNSPort != 0 {
				w.DNSImage = cmp.Or(w.DNSImage, install.DefaultDNSImage)
			} else if !r.Flags.Changed("dns-image") {
				w.DNSImage = served.DNSImage // A name server that came or went would replace the workspace's Pods.
			}
			_, err = w.target(ctx, r.SyncTargetName)
			err = cmp.Or(err, w.requireNamespaces(ctx, r.Namespaces))
		}
		if all = append(all, w); err != nil {
			errs = append(errs, fmt.Errorf("workspace %s, of the origin %s: %w", served.LogicalCluster, served.Origin, err))
		}
	}
	if errs != nil {
		return nil, errors.Join(append(errs, errors.New("nothing was changed: give a --from-kubeconfig for each, or unregister those that are gone"))...)
	}
	return all, nil
}

// reach takes the kubeconfig that names the workspace, or else the first whose credential is good there too.
func (r *Request) reach(ctx context.Context, served installed.Workspace, named []*registered, specs []config.Workspace) (w *registered, err error) {
	if i := slices.IndexFunc(named, func(w *registered) bool { return w.Origin == served.Origin }); i >= 0 {
		return named[i], nil
	}
	for _, spec := range specs {
		w, err = r.findWorkspace(ctx, config.Workspace{Kubeconfig: spec.Kubeconfig, Context: spec.Context, Path: served.LogicalCluster})
		if err == nil && w.Origin == served.Origin {
			return w, nil
		} else if err == nil {
			err = fmt.Errorf("%s has the origin %s", w.source, w.Origin)
		}
	}
	return nil, err
}

// target returns the SyncTarget, which must exist. Else a Secret in the cluster could choose a workspace to join.
func (w *registered) target(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	target, err := w.server.Dynamic.Resource(api.SyncTargets).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("it has no SyncTarget %s: register it anew, with --add", name)
	}
	return target, w.server.Explain(err)
}

// upgrade gives the agent the rights that its settings need, and no others, and says what that changes.
func (r *Request) upgrade(ctx context.Context, w *registered, needs rights.Needs, apis apis) error {
	target, err := w.target(ctx, r.SyncTargetName)
	if err != nil {
		return err
	}
	if needs, err = w.needsOf(ctx, target, needs); err != nil {
		return err
	}
	changes, err := w.changes(ctx, install.Upstream(needs), r.SyncTargetName)
	if err != nil {
		return err
	}
	if !r.DryRun {
		if err := w.publish(ctx, needs.Set, apis); err != nil {
			return err
		}
		if err := w.grant(ctx, needs, target); err != nil {
			return err
		}
		if r.Default || len(r.Labels) > 0 || r.Flags.Changed("labels") {
			if _, err := w.applyTarget(ctx, needs); err != nil {
				return err
			}
		}
	}
	switch {
	case len(changes) == 0:
		r.say("The rights of %s in %s are up to date.", r.SyncTargetName, w.source)
	case r.DryRun:
		r.say("Dry run: the rights of %s in %s would change:%s", r.SyncTargetName, w.source, changes)
	default:
		r.say("Changed the rights of %s in %s:%s", r.SyncTargetName, w.source, changes)
	}
	return nil
}
