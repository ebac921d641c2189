package check

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// enforcers select the Pods of the network plugins that are known to enforce NetworkPolicies.
var enforcers = []string{
	"k8s-app in (calico-node, canal, cilium, kube-router, azure-npm)",
	"app in (antrea, ovnkube-node, kube-ovn-cni, kube-network-policies)",
}

const unenforced = ". Without one, the cluster accepts NetworkPolicies and ignores them, and workspaces reach each other's Pods: make sure that yours enforces them"

// findNetworkPlugin only warns, since a plugin may be built in or have a name that it does not know.
func (s *setup) findNetworkPlugin(ctx context.Context) (string, error) {
	if s.cluster == nil {
		return "", errNoCluster
	}
	if !slices.ContainsFunc(s.workspaces, config.Workspace.IsolatesNetwork) {
		return "no workspace has isolateNetwork", nil
	}
	if err := s.findUnlabelledNamespace(ctx); err != nil {
		return "", err
	}
	for _, selector := range enforcers {
		pods, err := s.cluster.Metadata.Resource(workspace.Pods).List(ctx, metav1.ListOptions{LabelSelector: selector, FieldSelector: "status.phase=Running"})
		if apierrors.IsForbidden(err) {
			return "", warning("the agent may not list the cluster's Pods, so it cannot see a network plugin that enforces NetworkPolicies" + unenforced)
		} else if err != nil {
			return "", s.cluster.Explain(err)
		}
		for _, pod := range pods.Items {
			owned, err := s.hasOrigin(ctx, pod.Namespace)
			found := fmt.Sprintf("the Pod %s/%s is of a network plugin that enforces NetworkPolicies", pod.Namespace, pod.Name)
			if err == nil && !owned && pod.Labels["k8s-app"] == "cilium" {
				return "", warning(found + ". Cilium lets other nodes and the API servers reach isolated Pods only with policy-cidr-match-mode=nodes: make sure that it is set")
			} else if err != nil || !owned {
				return found, err
			}
		}
	}
	return "", warning("no Pod of a network plugin that is known to enforce NetworkPolicies is running" + unenforced)
}

// findUnlabelledNamespace warns of one that the operator has made, and that the neighbours would take for the cluster's own.
func (s *setup) findUnlabelledNamespace(ctx context.Context) error {
	if !s.options.ExistingNamespaces {
		return nil
	}
	for _, name := range s.needs.Mapped {
		// The check of the permissions reports one that cannot be read.
		if owned, err := s.hasOrigin(ctx, name); err == nil && !owned {
			return warning(fmt.Sprintf("the namespace %s lacks the label %s, so its Pods can reach those of every workspace: give it its workspace's origin", name, api.LabelOrigin))
		}
	}
	return nil
}

// hasOrigin reports whether a namespace of the cluster is marked as a workspace's.
func (s *setup) hasOrigin(ctx context.Context, name string) (bool, error) {
	namespace, err := s.cluster.Metadata.Resource(namespaces).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return false, s.cluster.Explain(err)
	}
	return metav1.HasLabel(namespace.ObjectMeta, api.LabelOrigin), nil
}
