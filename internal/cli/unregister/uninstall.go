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
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

var (
	secrets = corev1.SchemeGroupVersion.WithResource(kinds.Secrets)
	leases  = coordinationv1.SchemeGroupVersion.WithResource("leases")
	// The cluster-scoped resources of which register makes objects on both sides.
	clusterRBAC = []schema.GroupVersionResource{
		rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"), rbacv1.SchemeGroupVersion.WithResource("clusterroles"),
	}
)

// listCredentials returns the Secrets that give the target's agents their workspaces.
func (r *Request) listCredentials(ctx context.Context) ([]object, error) {
	credentials, err := listAll(ctx, r.Cluster, api.LabelCredential+"="+r.Target, secrets)
	// A renewed token has the label too, and goes with the Secret that owns it.
	return slices.DeleteFunc(credentials, func(o object) bool {
		return slices.ContainsFunc(o.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Secret" })
	}), err
}

// planUninstall takes out of the cluster what register or the chart made for the workspace. With an agent's last
// workspace it takes the agent too, but for what helm uninstall deletes.
func (r *Request) planUninstall(ctx context.Context) (step, error) {
	if r.Cluster == nil || r.Origin == "" {
		return nil, nil
	}
	credentials, err := r.listCredentials(ctx)
	if err != nil {
		return nil, err
	}
	all, err := r.listInstalled(ctx)
	if err != nil {
		return nil, err
	}
	component := install.WorkspaceName(r.Origin)
	own := filter(all, func(o object) bool { return o.Labels[install.LabelComponent] == component })
	// A second run finds the agent by the credential, so that goes last.
	credential := filter(credentials, func(o object) bool { return o.Name == component })
	var shared []object
	if beside := slices.Concat(credential, filter(own, func(o object) bool { return o.Name == api.DNSName(r.Origin) })); len(beside) > 0 {
		home := beside[0].Namespace
		// A workspace may have its credential from elsewhere, and then only its Service shows that it is served.
		nameServers, err := listAll(ctx, r.Cluster, api.LabelDNS+","+labels.Set(install.Labels(r.Target)).String(), workspace.Services)
		if err != nil {
			return nil, err
		}
		another := func(o object) bool {
			return o.Namespace == home && o.Name != component && o.Name != api.DNSName(r.Origin)
		}
		if !slices.ContainsFunc(slices.Concat(credentials, nameServers), another) {
			shared = r.sharedParts(all, home)
		}
	}
	doomed := slices.Concat(own, shared, credential)
	if len(doomed) == 0 {
		return nil, nil
	}
	r.list("These parts of the agent's installation will be deleted from the cluster", doomed)
	return func(ctx context.Context) error { return deleteAll(ctx, r.Cluster, doomed) }, nil
}

// listInstalled returns the objects of the target's agents, without the credentials and other workspaces' name servers.
func (r *Request) listInstalled(ctx context.Context) ([]object, error) {
	selector := labels.Set(install.Labels(r.Target)).String()
	namespaced, err := search(ctx, r.Cluster, selector, func(m *metav1.ObjectMeta) bool {
		return m.Name == api.InstallName(r.Target) || m.Name == api.SharedDNSName(r.Target) || m.Name == api.DNSName(r.Origin)
	})
	if err != nil {
		return nil, err
	}
	global, err := listAll(ctx, r.Cluster, selector, clusterRBAC...)
	return slices.Concat(namespaced, global), err
}

// sharedParts returns what all workspaces of the agent in one namespace use, and Helm would not delete.
func (r *Request) sharedParts(all []object, home string) []object {
	name := install.ClusterScopedName(r.Target, home)
	found := filter(all, func(o object) bool {
		agents := o.Namespace == home || o.Name == name || o.Name == name+install.NamespacedSuffix
		helms := o.Labels[install.LabelManagedBy] == install.Helm && o.Annotations[install.AnnotationResourcePolicy] != install.Keep
		return agents && !helms && o.Labels[install.LabelComponent] != install.WorkspaceName(r.Origin)
	})
	if slices.ContainsFunc(found, func(o object) bool {
		return o.resource.Resource == "deployments" && o.Name == api.InstallName(r.Target)
	}) {
		found = append(found, object{leases, metav1.ObjectMeta{Namespace: home, Name: api.InstallName(r.Target)}})
	}
	return found
}

func filter(objects []object, wanted func(object) bool) []object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return !wanted(o) })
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
