package register

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// releaseNamespace is the annotation by which Helm tells two releases of one name apart.
const releaseNamespace = "meta.helm.sh/release-namespace"

// chartedResources are those of which the chart makes objects for a workspace, and whether all are in the agent's namespace.
var chartedResources = []struct {
	schema.GroupVersionResource
	besideAgent bool
}{
	{corev1.SchemeGroupVersion.WithResource(kinds.Secrets), true},
	{corev1.SchemeGroupVersion.WithResource(kinds.Services), true},
	{corev1.SchemeGroupVersion.WithResource(kinds.ConfigMaps), true},
	{appsv1.SchemeGroupVersion.WithResource("deployments"), true},
	{policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"), true},
	{rbacv1.SchemeGroupVersion.WithResource("rolebindings"), false},
	{rbacv1.SchemeGroupVersion.WithResource("clusterroles"), false},
	{rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"), false},
}

// keepChartedObjects marks what an earlier chart made for each workspace, as today's chart does itself. Without the mark,
// the first helm upgrade that lacks a workspace's values would delete its credential, its name server and its roles.
func (r *Request) keepChartedObjects(ctx context.Context) error {
	if !r.asksCluster() {
		r.say("Warning: without --to-kubeconfig, nothing in the cluster is marked as kept. If an earlier chart is installed, " +
			"give the next helm upgrade the values of every workspace.")
		return nil
	}
	cluster, err := connect.Open(r.clusterSource())
	if err != nil {
		return err
	}
	defer cluster.Close()
	marked := 0
	for _, resource := range chartedResources {
		namespace := metav1.NamespaceAll
		if resource.besideAgent {
			namespace = r.AgentNamespace
		}
		count, err := r.keep(ctx, cluster, resource.GroupVersionResource, namespace)
		if err != nil {
			return fmt.Errorf("marking the workspaces' %s as kept, for which --to-kubeconfig must be allowed to list and patch them: %w",
				resource.Resource, cluster.Explain(err))
		}
		marked += count
	}
	if marked > 0 && r.DryRun {
		r.say("Dry run: %d objects that Helm made for the workspaces would be marked as kept.", marked)
	} else if marked > 0 {
		r.say("Marked %d objects that Helm made for the workspaces as kept: from now on only syncer unregister removes them.", marked)
	}
	return nil
}

// keep marks the objects of one resource that lack the mark, and counts them.
func (r *Request) keep(ctx context.Context, cluster *connect.Server, resource schema.GroupVersionResource, namespace string) (count int, _ error) {
	selector := labels.Merge(install.Labels(r.SyncTargetName), labels.Set{install.LabelManagedBy: install.Helm})
	list, err := cluster.Metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return 0, err
	}
	mark := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, install.AnnotationResourcePolicy, install.Keep)
	for _, o := range list.Items {
		servesWorkspace := strings.HasPrefix(o.Labels[install.LabelComponent], install.WorkspaceName(""))
		if !servesWorkspace || o.Annotations[releaseNamespace] != r.AgentNamespace || o.Annotations[install.AnnotationResourcePolicy] == install.Keep {
			continue
		}
		count++
		if r.DryRun {
			continue
		}
		options := metav1.PatchOptions{FieldManager: api.FieldManager + "-register"}
		if _, err := cluster.Metadata.Resource(resource).Namespace(o.Namespace).Patch(ctx, o.Name, types.MergePatchType, mark, options); err != nil {
			return count, err
		}
	}
	return count, nil
}
