package unregister

import (
	"context"
	"fmt"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/command/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

var (
	secrets = corev1.SchemeGroupVersion.WithResource(kinds.Secrets)
	leases  = coordinationv1.SchemeGroupVersion.WithResource("leases")
	// The cluster-scoped resources of which register makes objects on both sides.
	clusterRBAC = []schema.GroupVersionResource{
		rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"), rbacv1.SchemeGroupVersion.WithResource("clusterroles"),
	}
)

// planUninstall takes out of the cluster what register printed for the workspace, and with an agent's last
// workspace the agent too.
func (r *Request) planUninstall(ctx context.Context) (step, error) {
	if r.Cluster == nil || r.Origin == "" {
		return nil, nil
	}
	credentials, err := listAll(ctx, r.Cluster, api.LabelCredential+"="+r.Target, secrets)
	// A renewed token has the label too, and goes with the Secret that owns it.
	credentials = slices.DeleteFunc(credentials, func(o object) bool {
		return slices.ContainsFunc(o.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Secret" })
	})
	i := slices.IndexFunc(credentials, func(o object) bool { return o.Name == install.WorkspaceName(r.Origin) })
	if err != nil || i < 0 {
		return nil, err
	}
	credential := credentials[i]
	last := !slices.ContainsFunc(credentials, func(o object) bool { return o.Namespace == credential.Namespace && o.Name != credential.Name })
	installed, err := r.findInstalled(ctx, credential, last)
	if err != nil {
		return nil, err
	}
	// The credential goes last, since a second run finds the rest by it.
	installed = append(installed, credential)
	r.list("These parts of the agent's installation will be deleted from the cluster", installed)
	return func(ctx context.Context) error { return deleteAll(ctx, r.Cluster, installed) }, nil
}

func (r *Request) findInstalled(ctx context.Context, credential object, whole bool) ([]object, error) {
	selector := labels.Set(install.Labels(r.Target)).String() + ",app.kubernetes.io/managed-by!=Helm"
	namespaced, err := search(ctx, r.Cluster, selector, func(m *metav1.ObjectMeta) bool {
		return m.Name == api.InstallName(r.Target) || m.Name == api.SharedDNSName(r.Target) || m.Name == api.DNSName(r.Origin)
	})
	if err != nil {
		return nil, err
	}
	global, err := listAll(ctx, r.Cluster, selector, clusterRBAC...)
	if err != nil {
		return nil, err
	}
	name := install.ClusterScopedName(r.Target, credential.Namespace)
	found := slices.DeleteFunc(slices.Concat(namespaced, global), func(o object) bool {
		shared := o.Namespace == credential.Namespace || o.Name == name || o.Name == name+install.NamespacedSuffix
		ours := o.Labels[install.LabelComponent] == credential.Name || whole && shared
		return !ours
	})
	if slices.ContainsFunc(found, func(o object) bool {
		return o.resource.Resource == "deployments" && o.Name == api.InstallName(r.Target)
	}) {
		found = append(found, object{leases, metav1.ObjectMeta{Namespace: credential.Namespace, Name: api.InstallName(r.Target)}})
	}
	return found, nil
}

func listAll(ctx context.Context, server *connect.Server, selector string, resources ...schema.GroupVersionResource) ([]object, error) {
	var found []object
	for _, resource := range resources {
		list, err := server.Metadata.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", resource.GroupResource(), server.Explain(err))
		}
		for _, item := range list.Items {
			found = append(found, object{resource, item.ObjectMeta})
		}
	}
	return found, nil
}

func deleteAll(ctx context.Context, server *connect.Server, objects []object) error {
	for _, o := range objects {
		err := server.Metadata.Resource(o.resource).Namespace(o.Namespace).Delete(ctx, o.Name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting %s: %w", o, server.Explain(err))
		}
	}
	return nil
}
