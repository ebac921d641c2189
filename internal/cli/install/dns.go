package install

import (
	"path"
	"regexp"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kcp-syncer/syncer/internal/api"
)

// DefaultDNSImage is the CoreDNS of a workspace that has a name server to itself.
const DefaultDNSImage = "docker.io/coredns/coredns:1.14.7"

// namedUser matches the tags of CoreDNS before 1.14.7. Those images give their user by name, which the kubelet cannot
// tell from root.
var namedUser = regexp.MustCompile(`coredns:v?1\.(\d|1[0-3])\.|coredns:v?1\.14\.[0-6]\b`)

const coreDNSUser = int64(65532)

const (
	dnsPort     = 53
	corefileDir = "/etc/coredns"
	corefileKey = "Corefile"
)

// nameServer returns the Service that answers for the workspace's own namespace names. Unless that leads to the shared
// name server, there is a CoreDNS behind it. Neither needs the agent or kcp.
func (i Installation) nameServer(w Workspace) []Object {
	if w.DNSImage == "" || w.Same {
		return nil
	}
	// The Pods have none of the installation's labels, which the agent's Deployment selects.
	pods := &metav1.LabelSelector{MatchLabels: map[string]string{api.LabelDNS: w.Origin}}
	meta := metav1.ObjectMeta{Namespace: i.AgentNamespace, Name: api.DNSName(w.Origin), Labels: pods.MatchLabels}
	if w.DNSPort != 0 {
		meta.Annotations = map[string]string{api.AnnotationServer: w.Server}
		return []Object{dnsService(meta, i.sharedPods(), w.DNSPort)}
	}
	corefile := i.corefile(w)
	return []Object{
		&corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{corefileKey: corefile}},
		&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(2)), Selector: pods,
			Strategy: appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pods.MatchLabels, Annotations: checksum(corefile)},
				Spec:       nameServerPod(meta.Name, w.DNSImage, pods),
			},
		}},
		disruptionBudget(meta, pods),
		dnsService(meta, pods, dnsPort),
	}
}

func dnsService(meta metav1.ObjectMeta, pods *metav1.LabelSelector, port int) *corev1.Service {
	return &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: pods.MatchLabels, Ports: []corev1.ServicePort{
		{Name: "dns", Protocol: corev1.ProtocolUDP, Port: dnsPort, TargetPort: intstr.FromInt(port)},
		{Name: "dns-tcp", Protocol: corev1.ProtocolTCP, Port: dnsPort, TargetPort: intstr.FromInt(port)},
	}}}
}

// nameServerPod listens on port 53 itself, since a NetworkPolicy sees the Pod's port and not the Service's.
func nameServerPod(name, image string, pods *metav1.LabelSelector) corev1.PodSpec {
	security := restrictedPod(corev1.Sysctl{Name: "net.ipv4.ip_unprivileged_port_start", Value: strconv.Itoa(dnsPort)})
	if namedUser.MatchString(image) {
		security.RunAsUser = new(coreDNSUser)
	}
	return corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		PriorityClassName:            priorityClass,
		SecurityContext:              security,
		TopologySpreadConstraints:    spread(pods),
		Containers: []corev1.Container{{
			Name: "coredns", Image: image, Args: []string{"-conf", path.Join(corefileDir, corefileKey)},
			Ports: []corev1.ContainerPort{
				{Name: "dns", Protocol: corev1.ProtocolUDP, ContainerPort: dnsPort},
				{Name: "dns-tcp", Protocol: corev1.ProtocolTCP, ContainerPort: dnsPort},
				{Name: portName, ContainerPort: port},
			},
			LivenessProbe: probe("/health"), ReadinessProbe: probe("/health"),
			Resources: corev1.ResourceRequirements{Requests: quantities("10m", "32Mi"), Limits: quantities("1", "128Mi")},
			// The official binary has this as a file capability, and so cannot be started without it.
			SecurityContext:          restrictedContainer("NET_BIND_SERVICE"),
			VolumeMounts:             []corev1.VolumeMount{{Name: "config", MountPath: corefileDir, ReadOnly: true}},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
		}}},
	}
}
