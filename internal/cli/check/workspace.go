package check

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// checkedWorkspace is one workspace's settings, and what has been learnt of it.
type checkedWorkspace struct {
	*setup
	spec config.Workspace

	upstream *side
	forPods  kubeconfig.Endpoint // empty unless the workspace has been identified
	// tokensIn is a namespace in which the agent is known to get tokens.
	tokensIn string
	podToken string          // empty unless it works as a Pod's would
	target   *api.SyncTarget // nil unless it is known to exist
}

func (w *checkedWorkspace) source() connect.Source {
	return connect.Source{Side: connect.Upstream, Kubeconfig: w.spec.Kubeconfig, Context: w.spec.Context, Path: w.spec.Path}
}

func (w *checkedWorkspace) connect(ctx context.Context) (found string, err error) {
	w.upstream, err = reach(ctx, w.source())
	return w.upstream.describe(), err
}

func (w *checkedWorkspace) identify(ctx context.Context) (string, error) {
	if w.upstream == nil {
		return "", errNoUpstream
	}
	id, err := workspace.Identify(ctx, w.upstream.Server)
	if err != nil {
		return "", w.upstream.Explain(err)
	}
	upstream := id.Upstream(w.upstream.Server, w.options.SyncTargetName)
	translator, err := translate.New(w.options, w.spec, upstream)
	if err != nil {
		return "", err
	}
	w.forPods = upstream.ForPods(w.options)
	for _, namespace := range w.options.Namespaces {
		w.needs.Mapped = append(w.needs.Mapped, translator.Map(namespace))
	}
	return fmt.Sprintf("logical cluster %s, origin %s", id.Name, translator.Origin), nil
}

func (w *checkedWorkspace) findTarget(ctx context.Context) (string, error) {
	if w.upstream == nil {
		return "", errNoUpstream
	}
	name := w.options.SyncTargetName
	u, err := w.upstream.Dynamic.Resource(api.SyncTargets).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return name + " is not registered, so the agent will create it", nil
	} else if err != nil {
		return "", w.upstream.Explain(err)
	}
	w.target = &api.SyncTarget{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, w.target); err != nil {
		return "", fmt.Errorf("the SyncTarget %s is malformed: %w", name, err)
	}
	return name + " is registered", w.compareClusterID(ctx)
}

func (w *checkedWorkspace) compareClusterID(ctx context.Context) error {
	theirs := w.target.Status.ClusterID
	if theirs == "" {
		return nil
	} else if w.cluster == nil {
		return errNoCluster
	}
	ns, err := w.cluster.Metadata.Resource(namespaces).Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err == nil && string(ns.UID) != theirs {
		return fmt.Errorf("the name %s is in use by the cluster with the ID %s: "+
			"choose another --sync-target-name, or if that cluster is gone, run: syncer unregister %[1]s --force", w.target.Name, theirs)
	}
	return w.cluster.Explain(err)
}
