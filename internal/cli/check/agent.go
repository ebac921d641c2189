package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/leader"
)

// findAgent fails if the agent is installed, and no replica of it works.
func (s *setup) findAgent(ctx context.Context) (string, error) {
	if s.user == "" {
		return "not looked for, since the credentials were given", nil
	} else if s.cluster == nil {
		return "", errNoCluster
	}
	var lease coordinationv1.Lease
	namespace, name := s.options.AgentNamespace, api.InstallName(s.options.SyncTargetName)
	err := connect.Do(ctx, s.cluster.REST.Get().AbsPath(catalog.VersionPath(coordinationv1.SchemeGroupVersion), "namespaces", namespace, "leases", name), &lease)
	if err != nil && !apierrors.IsNotFound(err) {
		return "", s.cluster.Explain(err)
	} else if !leader.Held(&lease, time.Now()) {
		return "", fmt.Errorf("no replica runs, so nothing syncs: see kubectl -n %s describe deployment %s", namespace, name)
	}
	return *lease.Spec.HolderIdentity + " leads", nil
}

// tryHome reads the home as the agent does.
func (s *setup) tryHome(ctx context.Context) (string, error) {
	if s.home == "" {
		return "none is known", nil
	}
	server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: s.home})
	if err != nil {
		return "", err
	}
	defer server.Close()
	var target api.SyncTarget
	name := s.options.SyncTargetName
	if err := connect.Do(ctx, server.REST.Get().AbsPath(catalog.VersionPath(api.GroupVersion), api.SyncTargets.Resource, name), &target); err != nil {
		return "", fmt.Errorf("%w: if the SyncTarget was deleted there, run syncer register %s --under again", server.Explain(err), name)
	}
	switch ready := meta.FindStatusCondition(target.Status.Conditions, api.ConditionReady); {
	case ready == nil || target.Spec.Workspaces == nil:
		return "", fmt.Errorf("onboard has not reported on %s, so no workspace gets the cluster: check that it runs, with this home", name)
	case ready.Status != metav1.ConditionTrue:
		return "", errors.New(ready.Message)
	default:
		return "for the workspaces below " + target.Spec.Workspaces.Under + ". " + ready.Message, nil
	}
}
