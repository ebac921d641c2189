package install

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
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/credentials"
)

// readCluster reads the agent's ConfigMap, its Deployment and its Secrets.
func (q Query) readCluster(ctx context.Context) (Installation, error) {
	core, err := coreclient.NewForConfigAndClient(q.Cluster.Config, q.Cluster.HTTP)
	if err != nil {
		return Installation{}, err
	}
	files, err := core.ConfigMaps(q.Namespace).Get(ctx, api.InstallName(q.Target), metav1.GetOptions{})
	if err != nil {
		return Installation{}, err
	}
	found, err := installationOf(files)
	if err != nil {
		return Installation{}, err
	}
	found.SyncTargetName = q.Target
	if found.Image, err = q.readImage(ctx); err != nil {
		return Installation{}, err
	}
	if found.Access, err = q.readCredentials(ctx, core, files); err != nil {
		return Installation{}, err
	}
	return found, nil
}

// installationOf returns what an agent's ConfigMap says.
func installationOf(files *corev1.ConfigMap) (Installation, error) {
	source := fmt.Sprintf("the ConfigMap %s/%s", files.Namespace, files.Name)
	options, err := config.Parse(source+", "+SettingsFile, []byte(files.Data[SettingsFile]))
	options.AgentNamespace = files.Namespace
	_, fromChart := files.Annotations[AnnotationChart]
	nameServer, noted := files.Annotations[api.AnnotationNameServer]
	return Installation{
		Source: source, Charted: fromChart || files.Labels[LabelManagedBy] == Helm, EarlierRelease: !noted,
		Agent: Agent{
			Options: options, NameServer: nameServer != "false",
			WorkloadCA: []byte(files.Data[options.WorkloadCAFile]), GatewayCA: []byte(files.Data[options.GatewayCAFile]),
		},
	}, err
}

// readImage returns the empty string if the agent has no Deployment.
func (q Query) readImage(ctx context.Context) (string, error) {
	apps, err := appsclient.NewForConfigAndClient(q.Cluster.Config, q.Cluster.HTTP)
	if err != nil {
		return "", err
	}
	deployment, err := apps.Deployments(q.Namespace).Get(ctx, api.InstallName(q.Target), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return deployment.Spec.Template.Spec.Containers[0].Image, nil
}

// readOnlyCredentials works before the agent is installed too.
func (q Query) readOnlyCredentials(ctx context.Context) (Access, error) {
	core, err := coreclient.NewForConfigAndClient(q.Cluster.Config, q.Cluster.HTTP)
	if err != nil {
		return Access{}, err
	}
	files, err := core.ConfigMaps(q.Namespace).Get(ctx, api.InstallName(q.Target), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		files = &corev1.ConfigMap{}
	} else if err != nil {
		return Access{}, err
	}
	return q.readCredentials(ctx, core, files)
}

// readCredentials takes the agent's ConfigMap, which says which workspaces are in the chart's values.
func (q Query) readCredentials(ctx context.Context, core coreclient.CoreV1Interface, files *corev1.ConfigMap) (all Access, _ error) {
	list, err := core.Secrets(q.Namespace).List(ctx, metav1.ListOptions{LabelSelector: api.LabelCredential + "=" + q.Target})
	if err != nil {
		return Access{}, err
	}
	byName := map[string]corev1.Secret{}
	for _, secret := range list.Items {
		byName[secret.Name] = secret
	}
	charted := strings.Split(files.Annotations[AnnotationChart], ",")
	for _, secret := range list.Items {
		origin, named := strings.CutPrefix(secret.Name, WorkspaceName(""))
		// A malformed credential must not hide the others. Whoever uses it gets the error again.
		c, _ := CredentialOf(origin, secret, byName[credentials.RenewedName(secret.Name)])
		switch {
		case secret.Data[credentials.KubeconfigKey] == nil || secret.Annotations[api.AnnotationDeleted] != "":
		case secret.Name == api.HomeName(q.Target):
			all.Home = &c
		case named:
			c.Charted = slices.Contains(charted, origin)
			all.Credentials = append(all.Credentials, c)
		}
	}
	return all, nil
}

func (q Query) explain(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return NotFound{fmt.Errorf("the cluster has no agent %s in the namespace %s: check its name and --agent-namespace", q.Target, q.Namespace)}
	case apierrors.IsForbidden(err):
		return NotFound{fmt.Errorf("cluster: reading how the agent %s is installed: %w", q.Target, err)}
	}
	return q.Cluster.Explain(err)
}
