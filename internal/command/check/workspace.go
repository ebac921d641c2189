package check

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

// workspace is one workspace's settings, and what has been learnt of it.
type workspace struct {
	*setup
	spec config.Workspace

	upstream *side
	name     logicalcluster.Name
	target   *api.SyncTarget // nil unless it is known to exist
}

func (w *workspace) connect(ctx context.Context) (found string, err error) {
	w.upstream, err = reach(ctx, connect.Source{Side: connect.Upstream, Kubeconfig: w.spec.Kubeconfig, Context: w.spec.Context, Path: w.spec.Path})
	return w.upstream.describe(), err
}

func (w *workspace) identify(ctx context.Context) (string, error) {
	if w.upstream == nil {
		return "", errNoUpstream
	}
	ns, err := w.upstream.Metadata.Resource(namespaces).Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
	if err != nil {
		return "", w.upstream.Explain(err)
	}
	if w.name = logicalcluster.From(ns); w.name.Empty() {
		return "", fmt.Errorf("%s is not a kcp workspace: check --from-kubeconfig", w.upstream.Config.Host)
	}
	mapper := origin.Mapper{
		Origin: cmp.Or(w.spec.Origin, origin.Of(w.name, ns.UID, w.options.SyncTargetName)),
		Same:   w.options.NamespaceMapping == config.MappingSame,
	}
	for _, namespace := range w.options.Namespaces {
		w.mapped = append(w.mapped, mapper.Map(namespace))
	}
	return fmt.Sprintf("logical cluster %s, origin %s", w.name, mapper.Origin), nil
}

func (w *workspace) findTarget(ctx context.Context) (string, error) {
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

func (w *workspace) compareClusterID(ctx context.Context) error {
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
