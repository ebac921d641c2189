package register

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/dns/migrate"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// releaseNamespace is the annotation by which Helm tells two releases of one name apart.
const releaseNamespace = "meta.helm.sh/release-namespace"

var (
	services    = corev1.SchemeGroupVersion.WithResource(kinds.Services)
	deployments = appsv1.SchemeGroupVersion.WithResource("deployments")
)

// chartedResources are those of which an earlier chart made objects for a workspace, and whether all are in the agent's namespace.
var chartedResources = []struct {
	schema.GroupVersionResource
	besideAgent bool
}{
	{corev1.SchemeGroupVersion.WithResource(kinds.Secrets), true},
	{services, true},
	{corev1.SchemeGroupVersion.WithResource(kinds.ConfigMaps), true},
	{deployments, true},
	{policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"), true},
	{rbacv1.SchemeGroupVersion.WithResource("rolebindings"), false},
	{rbacv1.SchemeGroupVersion.WithResource("clusterroles"), false},
	{rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"), false},
}

// migrate brings what an earlier release installed in the cluster up to date.
func (r *registrar) migrate(ctx context.Context) (err error) {
	if r.installed.Charted {
		if err := r.keepChartedObjects(ctx); err != nil {
			return err
		}
	} else if r.installed.EarlierRelease && !r.request.Flags.Changed("name-server") {
		// A name server that came or went would replace the workloads' Pods.
		if r.agent.NameServer, err = r.hadNameServer(ctx); err != nil {
			return r.cluster.Explain(err)
		}
	}
	if !r.agent.HasNameServer() {
		return migrate.RunWithoutNameServer(ctx, r.cluster, r.agent.Options, r.request.DryRun, r.say)
	}
	return migrate.Run(ctx, r.cluster, r.agent.Options, r.request.DryRun, r.say)
}

// hadNameServer reports whether the cluster has the agent's shared name server, or the DNS Service of one of its workspaces.
func (r *registrar) hadNameServer(ctx context.Context) (bool, error) {
	namespace := r.agent.AgentNamespace
	_, err := r.cluster.Metadata.Resource(deployments).Namespace(namespace).Get(ctx, api.SharedDNSName(r.agent.SyncTargetName), metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return err == nil, err
	}
	for _, c := range r.installed.Credentials {
		_, err := r.cluster.Metadata.Resource(services).Namespace(namespace).Get(ctx, api.DNSName(c.Origin), metav1.GetOptions{})
		if !apierrors.IsNotFound(err) {
			return err == nil, err
		}
	}
	return false, nil
}

// keepChartedObjects marks what an earlier chart made for each workspace, so that Helm does not delete it. Today's chart
// no longer makes a workspace's DNS Service, and makes its credential and its roles only if the values name the workspace.
func (r *registrar) keepChartedObjects(ctx context.Context) error {
	marked := 0
	for _, resource := range chartedResources {
		namespace := metav1.NamespaceAll
		if resource.besideAgent {
			namespace = r.agent.AgentNamespace
		}
		count, err := r.keep(ctx, resource.GroupVersionResource, namespace)
		if err != nil {
			return fmt.Errorf("marking the workspaces' %s as kept, for which --to-kubeconfig must be allowed to list and patch them: %w",
				resource.Resource, r.cluster.Explain(err))
		}
		marked += count
	}
	if marked > 0 && r.request.DryRun {
		r.say("Dry run: %d objects that Helm made for the workspaces would be marked as kept.", marked)
	} else if marked > 0 {
		r.say("Marked %d objects that Helm made for the workspaces as kept, so that helm upgrade does not delete them.", marked)
	}
	return nil
}

// keep marks the objects of one resource that lack the mark, and counts them.
func (r *registrar) keep(ctx context.Context, resource schema.GroupVersionResource, namespace string) (count int, _ error) {
	selector := labels.Merge(install.Labels(r.agent.SyncTargetName), labels.Set{install.LabelManagedBy: install.Helm})
	list, err := r.cluster.Metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return 0, err
	}
	mark := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, install.AnnotationResourcePolicy, install.Keep)
	for _, o := range list.Items {
		servesWorkspace := strings.HasPrefix(o.Labels[install.LabelComponent], install.WorkspaceName(""))
		if !servesWorkspace || o.Annotations[releaseNamespace] != r.agent.AgentNamespace || o.Annotations[install.AnnotationResourcePolicy] == install.Keep {
			continue
		}
		count++
		if r.request.DryRun {
			continue
		}
		options := metav1.PatchOptions{FieldManager: api.FieldManager + "-register"}
		if _, err := r.cluster.Metadata.Resource(resource).Namespace(o.Namespace).Patch(ctx, o.Name, types.MergePatchType, mark, options); err != nil {
			return count, err
		}
	}
	return count, nil
}
