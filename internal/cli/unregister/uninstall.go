package unregister

import (
	"context"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/find"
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
func (r *Request) listCredentials(ctx context.Context) ([]find.Object, error) {
	credentials, err := find.All(ctx, r.Cluster, api.LabelCredential+"="+r.Target, secrets)
	// A renewed token has the label too, and goes with the Secret that owns it.
	return slices.DeleteFunc(credentials, func(o find.Object) bool {
		return slices.ContainsFunc(o.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Secret" })
	}), err
}

// planUninstall takes the workspace's credential and DNS Service out of the cluster. With an agent's last workspace it
// removes the agent too, except for the objects that helm uninstall deletes.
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
	own := find.Filter(all, func(o find.Object) bool { return o.Labels[install.LabelComponent] == component })
	// A second run finds the agent by the credential, so that goes last.
	credential := find.Filter(credentials, func(o find.Object) bool { return o.Name == component })
	// A workspace may have its credential from elsewhere, and then only its DNS Service shows that it is served.
	dnsServices, err := find.All(ctx, r.Cluster, api.LabelDNS+","+labels.Set(install.Labels(r.Target)).String(), workspace.Services)
	if err != nil {
		return nil, err
	}
	isOwn := func(o find.Object) bool { return o.Name == component || o.Name == api.DNSName(r.Origin) }
	served := slices.Concat(credentials, dnsServices)
	var shared []find.Object
	if i := slices.IndexFunc(served, isOwn); i >= 0 {
		namespace := served[i].Namespace
		if last := !slices.ContainsFunc(served, func(o find.Object) bool { return o.Namespace == namespace && !isOwn(o) }); last {
			shared = r.sharedParts(all, namespace)
		}
	}
	doomed := slices.Concat(own, shared, credential)
	if len(doomed) == 0 {
		return nil, nil
	}
	r.list("These parts of the agent's installation will be deleted from the cluster", doomed)
	return func(ctx context.Context) error { return find.DeleteAll(ctx, r.Cluster, doomed) }, nil
}

// listInstalled returns the objects of the target's agents, without the credentials and other workspaces' DNS Services.
func (r *Request) listInstalled(ctx context.Context) ([]find.Object, error) {
	selector := labels.Set(install.Labels(r.Target)).String()
	namespaced, err := find.Anywhere(ctx, r.Cluster, selector, func(m *metav1.ObjectMeta) bool {
		return m.Name == api.InstallName(r.Target) || m.Name == api.SharedDNSName(r.Target) || m.Name == api.DNSName(r.Origin)
	})
	if err != nil {
		return nil, err
	}
	global, err := find.All(ctx, r.Cluster, selector, clusterRBAC...)
	return slices.Concat(namespaced, global), err
}

// sharedParts returns what all workspaces of the agent in one namespace use, and Helm would not delete.
func (r *Request) sharedParts(all []find.Object, namespace string) []find.Object {
	name := install.ClusterScopedName(r.Target, namespace)
	found := find.Filter(all, func(o find.Object) bool {
		agents := o.Namespace == namespace || o.Name == name || o.Name == name+install.NamespacedSuffix
		helms := o.Labels[install.LabelManagedBy] == install.Helm && o.Annotations[install.AnnotationResourcePolicy] != install.Keep
		return agents && !helms && o.Labels[install.LabelComponent] != install.WorkspaceName(r.Origin)
	})
	if slices.ContainsFunc(found, func(o find.Object) bool {
		return o.Resource.Resource == "deployments" && o.Name == api.InstallName(r.Target)
	}) {
		found = append(found, find.Object{Resource: leases, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: api.InstallName(r.Target)}})
	}
	return found
}
