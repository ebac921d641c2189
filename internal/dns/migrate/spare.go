package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/dns"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// nowhere is the external name of a Service that keeps a workspace off the name server. A headless Service would not do, since
// the earlier agent still runs and would take its "None" for an address.
const nowhere = "no-name-server.invalid"

// annotationDNSImage was on the ConfigMap of the previous release. It is empty where no name server was installed.
const annotationDNSImage = api.Prefix + "dns-image"

// spareWorkspacesWithoutNameServer is for the workspaces that an earlier release served without a name server: they had no Service, or
// the shared name server did not answer for it. The agent would give each a working Service, which would replace its running Pods.
// A Service without an address prevents that.
func (m migration) spareWorkspacesWithoutNameServer(ctx context.Context) error {
	settings, err := m.cluster.Metadata.Resource(workspace.ConfigMaps).Namespace(m.namespace).Get(ctx, api.InstallName(m.target), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	existing, err := list[corev1.Service](ctx, m, workspace.Services, m.namespace, api.LabelDNS+","+m.installation().String())
	if err != nil {
		return err
	}
	_, upgraded := settings.Annotations[api.AnnotationNameServer]
	hadNameServers := len(existing) > 0 || settings.Annotations[annotationDNSImage] != ""
	if upgraded || !hadNameServers {
		return nil
	}
	for _, service := range existing {
		if err := m.spareIfUnused(ctx, service); err != nil {
			return err
		}
	}
	credentials, err := m.cluster.Metadata.Resource(workspace.Secrets).Namespace(m.namespace).List(ctx, metav1.ListOptions{LabelSelector: api.LabelCredential + "=" + m.target})
	if err != nil {
		return err
	}
	for _, credential := range credentials.Items {
		origin, named := strings.CutPrefix(credential.Name, install.WorkspaceName(""))
		renewedToken := slices.ContainsFunc(credential.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Secret" })
		if named && !renewedToken {
			if err := m.spare(ctx, origin); err != nil {
				return err
			}
		}
	}
	return nil
}

// spare leaves a workspace that has a Service as it is.
func (m migration) spare(ctx context.Context, origin string) error {
	name := api.DNSName(origin)
	_, err := m.cluster.Metadata.Resource(workspace.Services).Namespace(m.namespace).Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return err
	}
	m.reportSpared(origin)
	return m.apply(ctx, workspace.Services, "Service", &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: dns.ServiceLabels(m.target, origin)},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: nowhere},
	})
}

func (m migration) reportSpared(origin string) {
	m.report("The workspace of the origin %s has no name server, and the empty Service %s/%s keeps it so. "+
		"Delete that Service after the upgrade to give it one, which replaces its Pods.", origin, m.namespace, api.DNSName(origin))
}

// dropUnusedCoreDNS spares the workspaces whose Pods never got their CoreDNS. The agent gives Pods any Service that has an address,
// and so would replace them.
func (m migration) dropUnusedCoreDNS(ctx context.Context) error {
	servers, err := m.coreDNSServers(ctx)
	if err != nil {
		return err
	}
	for _, server := range servers {
		unused, err := m.neverUsed(ctx, server)
		if unused {
			err = m.dropUnused(ctx, server)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// neverUsed reports whether a workspace's Pods run with the cluster's DNS, because its CoreDNS has never been ready.
func (m migration) neverUsed(ctx context.Context, server appsv1.Deployment) (bool, error) {
	if server.Status.ReadyReplicas > 0 {
		return false, nil
	}
	origin := server.Labels[api.LabelDNS]
	found, err := list[corev1.Service](ctx, m, workspace.Services, m.namespace, api.LabelDNS+"="+origin)
	if err != nil || len(found) == 0 {
		return false, err
	}
	return m.runsWithClusterDNS(ctx, found[0])
}

// spareIfUnused takes the address from a Service of the shared name server that its workspace's Pods were never given.
func (m migration) spareIfUnused(ctx context.Context, service corev1.Service) error {
	origin := service.Labels[api.LabelDNS]
	if service.Spec.ClusterIP == "" || service.Spec.Selector[api.LabelDNS] != api.SharedDNS(m.target) {
		return nil
	}
	if unused, err := m.runsWithClusterDNS(ctx, service); !unused {
		return err
	}
	m.reportSpared(origin)
	if m.dryRun {
		return nil
	}
	return m.dropAddress(ctx, service.Name)
}

// runsWithClusterDNS reports whether a Service's workspace has Pods that use the cluster's DNS, and none that use the Service.
func (m migration) runsWithClusterDNS(ctx context.Context, service corev1.Service) (bool, error) {
	spaces, err := list[corev1.Namespace](ctx, m, workspace.Namespaces, "", api.LabelOrigin+"="+service.Labels[api.LabelDNS])
	if err != nil {
		return false, err
	}
	holdsAddress := func(pod corev1.Pod) bool {
		return pod.Spec.DNSConfig != nil && slices.Contains(pod.Spec.DNSConfig.Nameservers, service.Spec.ClusterIP)
	}
	usesClusterDNS := func(pod corev1.Pod) bool {
		return pod.Spec.DNSPolicy == corev1.DNSClusterFirst && !pod.Spec.HostNetwork
	}
	found := false
	for _, namespace := range spaces {
		running, err := list[corev1.Pod](ctx, m, workspace.Pods, namespace.Name, "")
		if err != nil || slices.ContainsFunc(running, holdsAddress) {
			return false, err
		}
		found = found || slices.ContainsFunc(running, usesClusterDNS)
	}
	return found, nil
}

// dropUnused deletes a CoreDNS that was neverUsed, and takes the address from its Service.
func (m migration) dropUnused(ctx context.Context, server appsv1.Deployment) error {
	m.reportSpared(server.Labels[api.LabelDNS])
	if m.dryRun {
		return nil
	}
	if err := m.letAgentDelete(ctx, server); err != nil { // This makes CoreDNS's other objects go with the Deployment.
		return err
	}
	if err := m.dropAddress(ctx, server.Name); err != nil {
		return err
	}
	return m.cluster.Metadata.Resource(deployments).Namespace(m.namespace).Delete(ctx, server.Name, metav1.DeleteOptions{})
}

func (m migration) dropAddress(ctx context.Context, service string) error {
	patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec", "value": {"type": "ExternalName", "externalName": %q}}]`, nowhere)
	_, err := m.cluster.Metadata.Resource(workspace.Services).Namespace(m.namespace).Patch(ctx, service, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	return err
}
