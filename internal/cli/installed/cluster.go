package installed

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/names"
)

// home is the agent's namespace in the cluster.
type home struct {
	Query
	server *connect.Server
	core   coreclient.CoreV1Interface
	apps   appsclient.AppsV1Interface
}

func openHome(q Query) (h home, err error) {
	h.Query = q
	if h.server, err = connect.Open(*q.Cluster); err != nil {
		return h, err
	}
	if h.core, err = coreclient.NewForConfigAndClient(h.server.Config, h.server.HTTP); err != nil {
		return h, err
	}
	h.apps, err = appsclient.NewForConfigAndClient(h.server.Config, h.server.HTTP)
	return h, err
}

func inCluster(ctx context.Context, q Query) (*Agent, error) {
	h, err := openHome(q)
	if err != nil {
		return nil, err
	}
	defer h.server.Close()
	agent, err := h.read(ctx)
	return agent, h.explain(err)
}

// servedIn reads only the workspaces and the name server.
func servedIn(ctx context.Context, q Query) (agent Agent, _ error) {
	h, err := openHome(q)
	if err != nil {
		return agent, err
	}
	defer h.server.Close()
	files, err := h.core.ConfigMaps(h.Namespace).Get(ctx, api.InstallName(h.Target), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		files = &corev1.ConfigMap{}
	} else if err != nil {
		return agent, h.explain(err)
	}
	err = h.readServed(ctx, files, &agent)
	return agent, h.explain(err)
}

func (h home) explain(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return NotFound{fmt.Errorf("the cluster has no agent %s in the namespace %s: check its name and --agent-namespace", h.Target, h.Namespace)}
	case apierrors.IsForbidden(err):
		return NotFound{fmt.Errorf("cluster: reading how the agent %s is installed: %w", h.Target, err)}
	}
	return h.server.Explain(err)
}

func (h home) read(ctx context.Context) (*Agent, error) {
	name := api.InstallName(h.Target)
	files, err := h.core.ConfigMaps(h.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	agent := &Agent{Source: fmt.Sprintf("the ConfigMap %s/%s", h.Namespace, name)}
	if agent.Options, err = config.Parse(agent.Source+", "+install.SettingsKey, []byte(files.Data[install.SettingsKey])); err != nil {
		return nil, err
	}
	agent.Options.AgentNamespace = h.Namespace
	agent.WorkloadCA, agent.GatewayCA = []byte(files.Data[agent.Options.WorkloadCAFile]), []byte(files.Data[agent.Options.GatewayCAFile])
	_, charted := files.Annotations[install.AnnotationChart]
	image, noted := files.Annotations[install.AnnotationDNSImage]
	agent.Charted, agent.FirstRelease = charted || files.Labels[install.LabelManagedBy] == install.Helm, !noted
	if err := h.readServed(ctx, files, agent); err != nil {
		return nil, err
	}
	if agent.DNSImage = image; !noted && len(agent.Workspaces) == 0 {
		agent.DNSImage = install.DefaultDNSImage
	} else if !noted {
		agent.DNSImage = agent.Workspaces[0].DNSImage
	}
	return agent, nil
}

// readServed fills in what the agent's namespace shows besides the settings.
func (h home) readServed(ctx context.Context, files *corev1.ConfigMap, agent *Agent) error {
	deployments, err := h.apps.Deployments(h.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	services, err := h.core.Services(h.Namespace).List(ctx, metav1.ListOptions{LabelSelector: api.LabelDNS})
	if err != nil {
		return err
	}
	if files.Name != "" {
		agent.SharedDNS = SharedDNSAbsent
	}
	images, ports := map[string]string{}, map[string]int{}
	for _, d := range deployments.Items {
		if images[d.Name] = d.Spec.Template.Spec.Containers[0].Image; d.Name != api.SharedDNSName(h.Target) {
			continue
		}
		if agent.SharedDNS = SharedDNSStarting; d.Status.ReadyReplicas > 0 {
			agent.SharedDNS = SharedDNSReady
		}
	}
	for _, item := range services.Items {
		if service := names.ServiceOf(&item); service.Shared() {
			ports[service.Origin] = service.Port
		} else {
			ports[service.Origin] = 0
		}
	}
	agent.Image, agent.DNSPorts = images[api.InstallName(h.Target)], ports
	agent.Workspaces, err = h.workspaces(ctx, files)
	for i := range agent.Workspaces {
		w := &agent.Workspaces[i]
		w.DNSImage, w.DNSPort = images[api.DNSName(w.Origin)], ports[w.Origin]
		if w.DNSImage == formerDNSImage && files.Annotations[install.AnnotationDNSImage] != formerDNSImage {
			w.DNSImage = install.DefaultDNSImage
		}
	}
	return err
}

func (h home) workspaces(ctx context.Context, files *corev1.ConfigMap) ([]Workspace, error) {
	list, err := h.core.Secrets(h.Namespace).List(ctx, metav1.ListOptions{LabelSelector: api.LabelCredential + "=" + h.Target})
	if err != nil {
		return nil, err
	}
	byName := map[string]corev1.Secret{}
	for _, secret := range list.Items {
		byName[secret.Name] = secret
	}
	var served []Workspace
	for _, secret := range list.Items {
		origin, named := strings.CutPrefix(secret.Name, install.WorkspaceName(""))
		if !named || secret.Data[credentials.KubeconfigKey] == nil {
			continue
		}
		w := Workspace{Origin: origin, Charted: slices.Contains(strings.Split(files.Annotations[install.AnnotationChart], ","), origin)}
		w.Kubeconfig = string(credentials.Current(secret, byName[credentials.RenewedName(secret.Name)]))
		w.RegisteredAt = secret.Annotations[install.AnnotationRegisteredAt]
		if w.Server, w.LogicalCluster, err = w.address(); err != nil {
			return nil, fmt.Errorf("cluster: the Secret %s/%s: %w", secret.Namespace, secret.Name, err)
		}
		served = append(served, w)
	}
	return served, nil
}
