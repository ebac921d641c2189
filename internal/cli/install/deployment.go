package install

import (
	"crypto/sha256"
	"fmt"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	port     = 8080
	portName = "http"
)

// Listen is the address of an installed agent's probes and metrics.
var Listen = fmt.Sprintf(":%d", port)

func (i Installation) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: Labels(i.SyncTargetName)}
}

func (i Installation) deployment(settings *corev1.ConfigMap) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: i.meta(), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)),
		Selector: i.selector(),
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{
				Labels: Labels(i.SyncTargetName),
				// The agent reads its settings once, so a change must replace the Pods.
				Annotations: checksum(settings.Data[SettingsKey]),
			},
			Spec: i.podSpec(),
		},
	}}
}

func (i Installation) podSpec() corev1.PodSpec {
	return corev1.PodSpec{
		ServiceAccountName:        i.name(),
		PriorityClassName:         priorityClass,
		Containers:                []corev1.Container{i.container()},
		SecurityContext:           restrictedPod(),
		TopologySpreadConstraints: spread(i.selector()),
		Volumes: []corev1.Volume{
			{Name: "config", VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: i.name()}},
			}},
			{Name: "credentials", VolumeSource: corev1.VolumeSource{
				EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory},
			}},
		},
	}
}

func (i Installation) container() corev1.Container {
	return corev1.Container{
		Name:  "syncer",
		Image: i.Image,
		Args: []string{
			"--config=" + path.Join(settingsDir, SettingsKey),
			"--credentials-dir=" + credentialsDir, "--from-kubeconfig=" + credentialsDir,
			"--leader-elect", "--listen=" + Listen,
		},
		Env: []corev1.EnvVar{{
			Name:      "GOMEMLIMIT",
			ValueFrom: &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.memory", Divisor: resource.MustParse("1")}},
		}},
		Ports:           []corev1.ContainerPort{{Name: portName, ContainerPort: port}},
		LivenessProbe:   probe("/healthz"),
		ReadinessProbe:  probe("/readyz"),
		Resources:       corev1.ResourceRequirements{Requests: quantities("100m", "128Mi"), Limits: quantities("2", "1Gi")},
		SecurityContext: restrictedContainer(),
		VolumeMounts: []corev1.VolumeMount{
			{Name: "config", MountPath: settingsDir, ReadOnly: true},
			{Name: "credentials", MountPath: credentialsDir},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

func checksum(settings string) map[string]string {
	return map[string]string{"checksum/config": fmt.Sprintf("%x", sha256.Sum256([]byte(settings)))}
}

// restrictedPod names no user or group: the image has one, and OpenShift admits only those that it chooses itself.
func restrictedPod(sysctls ...corev1.Sysctl) *corev1.PodSecurityContext {
	return &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}, Sysctls: sysctls,
	}
}

func restrictedContainer(capabilities ...corev1.Capability) *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: capabilities},
	}
}

func spread(pods *metav1.LabelSelector) []corev1.TopologySpreadConstraint {
	return []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: pods,
	}}
}

func probe(path string) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString(portName)}},
		PeriodSeconds: 10, TimeoutSeconds: 5,
	}
}

func quantities(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// disruptionBudget lets a replica go that is not ready: an outage of kcp must not block the draining of a node.
func disruptionBudget(meta metav1.ObjectMeta, pods *metav1.LabelSelector) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		MaxUnavailable: new(intstr.FromInt32(1)), Selector: pods, UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}}
}
