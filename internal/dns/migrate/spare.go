package migrate

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/dns"
	"github.com/kcp-syncer/syncer/internal/install"
)

var (
	secrets  = corev1.SchemeGroupVersion.WithResource("secrets")
	services = corev1.SchemeGroupVersion.WithResource("services")
)

// annotationDNSImage was on the ConfigMap of the previous release. It is empty where no name server was installed.
const annotationDNSImage = api.Prefix + "dns-image"

// spareWorkspacesWithoutService is for the workspaces that an earlier release served without a name server, beside others that had
// one. The agent would give each a Service, which would replace its running Pods. A Service without an address prevents that.
func (m migration) spareWorkspacesWithoutService(ctx context.Context) error {
	settings, err := m.cluster.Metadata.Resource(configMaps).Namespace(m.namespace).Get(ctx, api.InstallName(m.target), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	existing, err := list[corev1.Service](ctx, m, services, api.LabelDNS+","+m.installation().String())
	if err != nil {
		return err
	}
	_, upgraded := settings.Annotations[api.AnnotationNameServer]
	hadNameServers := len(existing) > 0 || settings.Annotations[annotationDNSImage] != ""
	if upgraded || !hadNameServers {
		return nil
	}
	credentials, err := m.cluster.Metadata.Resource(secrets).Namespace(m.namespace).List(ctx, metav1.ListOptions{LabelSelector: api.LabelCredential + "=" + m.target})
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
	_, err := m.cluster.Metadata.Resource(services).Namespace(m.namespace).Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return err
	}
	m.report("The workspace of the origin %s has no name server, and the empty Service %s/%s keeps it so. "+
		"Delete that Service to give it one, which replaces its Pods.", origin, m.namespace, name)
	return m.apply(ctx, services, "Service", &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: dns.ServiceLabels(m.target, origin)},
		// The earlier agent still runs, and would take the "None" of a headless Service for an address.
		Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "no-name-server.invalid"},
	})
}
