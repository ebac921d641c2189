package migrate

import (
	"context"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/dns/access"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

var (
	deployments  = appsv1.SchemeGroupVersion.WithResource("deployments")
	budgets      = policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
	roles        = rbacv1.SchemeGroupVersion.WithResource("roles")
	roleBindings = rbacv1.SchemeGroupVersion.WithResource("rolebindings")
)

// handOverCoreDNS prepares the move of each workspace that has a CoreDNS of its own.
func (m migration) handOverCoreDNS(ctx context.Context) error {
	servers, err := m.coreDNSServers(ctx)
	if err != nil || len(servers) == 0 {
		return err
	}
	if err := m.allowIngress(ctx, servers); err != nil {
		return err
	}
	for _, server := range servers {
		if err := m.letAgentDelete(ctx, server); err != nil {
			return err
		}
		m.report("Once the shared name server is ready, the upgraded agent moves the Service %s to it and deletes the CoreDNS of that name.", server.Name)
	}
	return nil
}

// coreDNSServers returns the Deployments that an earlier release made for the agent's workspaces.
func (m migration) coreDNSServers(ctx context.Context) ([]appsv1.Deployment, error) {
	return list[appsv1.Deployment](ctx, m, deployments, m.namespace, api.LabelDNS+","+m.installation().String())
}

// installation returns the labels that all objects of the installed agent have.
func (m migration) installation() labels.Set { return install.Labels(m.target) }

// allowIngress opens the name server's ports where the operator's policies in the agent's namespace allow only port 53.
func (m migration) allowIngress(ctx context.Context, servers []appsv1.Deployment) error {
	policies, err := list[networkingv1.NetworkPolicy](ctx, m, workspace.NetworkPolicies, m.namespace, "")
	if err != nil {
		return err
	}
	name := api.SharedDNSName(m.target)
	var specs []networkingv1.NetworkPolicySpec
	for _, policy := range policies {
		if policy.Name == name {
			return nil // An earlier run has made it, from all the CoreDNS servers that there were then.
		}
		specs = append(specs, policy.Spec)
	}
	var former []labels.Set
	for _, server := range servers {
		former = append(former, server.Spec.Template.Labels)
	}
	added := access.Ingress(specs, labels.Set{api.LabelDNS: api.SharedDNS(m.target)}, former)
	if added == nil {
		return nil
	}
	m.report("The new NetworkPolicy %s/%s lets those who may ask CoreDNS ask the shared name server too.", m.namespace, name)
	return m.apply(ctx, workspace.NetworkPolicies, "NetworkPolicy", &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: m.installation()}, Spec: *added})
}

// letAgentDelete gives the agent the right to delete one Deployment of CoreDNS. The Deployment becomes the owner of that right and
// of CoreDNS's other objects, so that all go with it.
func (m migration) letAgentDelete(ctx context.Context, server appsv1.Deployment) error {
	if m.dryRun {
		return nil
	}
	owners := []metav1.OwnerReference{{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment", Name: server.Name, UID: server.UID}}
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{OwnerReferences: owners}})
	if err != nil {
		return err
	}
	for _, resource := range []schema.GroupVersionResource{workspace.ConfigMaps, budgets} {
		_, err := m.cluster.Metadata.Resource(resource).Namespace(m.namespace).Patch(ctx, server.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	meta := metav1.ObjectMeta{Name: server.Name, OwnerReferences: owners}
	rule := rbacv1.PolicyRule{APIGroups: []string{deployments.Group}, Resources: []string{deployments.Resource}, ResourceNames: []string{server.Name}, Verbs: []string{"delete"}}
	if err := m.apply(ctx, roles, "Role", &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}}); err != nil {
		return err
	}
	return m.apply(ctx, roleBindings, "RoleBinding", &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: server.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: m.namespace, Name: api.InstallName(m.target)}},
	})
}
