package install

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

func (i Installation) sharedPods() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{api.LabelDNS: api.SharedDNS(i.SyncTargetName)}}
}

// sharedNameServer returns the one for all workspaces. It learns of them from their Services, so that one more changes nothing here.
func (i Installation) sharedNameServer() []Object {
	used := slices.ContainsFunc(i.Workspaces, func(w Workspace) bool { return w.DNSPort != 0 })
	if i.DNSImage == "" && !used || i.NamespaceMapping == config.MappingSame {
		return nil
	}
	name, pods := api.SharedDNSName(i.SyncTargetName), i.sharedPods()
	meta := metav1.ObjectMeta{Namespace: i.AgentNamespace, Name: name}
	return []Object{
		priorityQuota(meta),
		&corev1.ServiceAccount{ObjectMeta: meta},
		&rbacv1.Role{ObjectMeta: meta, Rules: rights.NameServer()},
		&rbacv1.RoleBinding{ObjectMeta: meta, Subjects: grantee{i.AgentNamespace, name, name}.subjects(), RoleRef: roleRef("Role", name)},
		&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(2)), Selector: pods,
			Strategy: appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pods.MatchLabels},
				Spec: corev1.PodSpec{
					ServiceAccountName: name, PriorityClassName: priorityClass, SecurityContext: restrictedPod(), TopologySpreadConstraints: spread(pods),
					Containers: []corev1.Container{i.sharedContainer()},
				},
			},
		}},
		disruptionBudget(meta, pods),
	}
}

func (i Installation) sharedContainer() corev1.Container {
	return corev1.Container{
		Name: "name-server", Image: i.Image,
		Args: []string{
			"name-server", i.SyncTargetName, "--agent-namespace=" + i.AgentNamespace, "--cluster-domain=" + i.ClusterDomain,
			"--dns-passthrough=" + strings.Join(i.DNSPassthrough, ","), "--listen=" + Listen,
		},
		Ports:         []corev1.ContainerPort{{Name: portName, ContainerPort: port}},
		LivenessProbe: probe("/healthz"), ReadinessProbe: probe("/readyz"),
		Resources:                corev1.ResourceRequirements{Requests: quantities("50m", "64Mi"), Limits: quantities("2", "512Mi")},
		SecurityContext:          restrictedContainer(),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}
