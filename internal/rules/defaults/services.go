package defaults

import (
	"encoding/json"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kcp-syncer/syncer/internal/api"
)

func service(s, old *corev1.Service) {
	spec := &s.Spec
	fill(&spec.Type, corev1.ServiceTypeClusterIP)
	for i := range spec.Ports {
		port := &spec.Ports[i]
		fill(&port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		affinity := fillPointer(&spec.SessionAffinityConfig, corev1.SessionAffinityConfig{})
		fillPointer(&fillPointer(&affinity.ClientIP, corev1.ClientIPConfig{}).TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
	} else {
		spec.SessionAffinityConfig = nil
	}
	if hasAddress(spec) {
		fillPointer(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	}
	if hasNodePorts(spec) {
		fill(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if isLoadBalancer(spec) {
		fillPointer(&spec.AllocateLoadBalancerNodePorts, true)
	}
	if old == nil {
		return
	}
	keepAllocated(spec, withoutChosen(old))
	dropOutdated(spec, &old.Spec)
	// Without its record, what the cluster has allocated would pass for the user's choice, and go along in a move.
	if record := old.Annotations[api.AnnotationAllocated]; record != "" && !metav1.HasAnnotation(s.ObjectMeta, api.AnnotationAllocated) {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, api.AnnotationAllocated, record)
	}
}

func hasAddress(spec *corev1.ServiceSpec) bool { return spec.Type != corev1.ServiceTypeExternalName }

func isLoadBalancer(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeLoadBalancer
}

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || isLoadBalancer(spec)
}

func hasHealthCheck(spec *corev1.ServiceSpec) bool {
	return isLoadBalancer(spec) && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

// withoutChosen returns a Service's spec without the addresses and ports that a user has asked for. A cluster may have refused those,
// so an update must be able to drop them. If a cluster has taken one, it keeps it, and the agent shows it again.
func withoutChosen(s *corev1.Service) *corev1.ServiceSpec {
	var record struct {
		Addresses    []string   `json:"spec.clusterIP"`
		NodePorts    []int32    `json:"spec.ports[*].nodePort"`
		HealthChecks []int32    `json:"spec.healthCheckNodePort"`
		Families     [][]string `json:"spec.ipFamilies"`
		Policies     []string   `json:"spec.ipFamilyPolicy"`
	}
	_ = json.Unmarshal([]byte(s.Annotations[api.AnnotationAllocated]), &record) // A garbled record is as good as none.
	spec := s.Spec.DeepCopy()
	if spec.ClusterIP != corev1.ClusterIPNone && !slices.Contains(record.Addresses, spec.ClusterIP) {
		spec.ClusterIP, spec.ClusterIPs = "", nil
	}
	if len(record.Families) == 0 {
		spec.IPFamilies = nil
	}
	if len(record.Policies) == 0 {
		spec.IPFamilyPolicy = nil
	}
	if !slices.Contains(record.HealthChecks, spec.HealthCheckNodePort) {
		spec.HealthCheckNodePort = 0
	}
	for i := range spec.Ports {
		if !slices.Contains(record.NodePorts, spec.Ports[i].NodePort) {
			spec.Ports[i].NodePort = 0
		}
	}
	return spec
}

// keepAllocated gives an update the addresses and ports that it leaves out. A node port stays with the port of the same name,
// unless the update has moved it to another.
func keepAllocated(spec, old *corev1.ServiceSpec) {
	if hasAddress(spec) && hasAddress(old) {
		fill(&spec.ClusterIP, old.ClusterIP)
		fill(&spec.IPFamilyPolicy, old.IPFamilyPolicy)
		if len(spec.ClusterIPs) == 0 && spec.ClusterIP == old.ClusterIP {
			spec.ClusterIPs = old.ClusterIPs
		}
		if len(spec.IPFamilies) == 0 {
			spec.IPFamilies = old.IPFamilies
		}
	}
	if hasHealthCheck(spec) {
		fill(&spec.HealthCheckNodePort, old.HealthCheckNodePort)
	}
	allocates := hasNodePorts(spec) && (spec.AllocateLoadBalancerNodePorts == nil || *spec.AllocateLoadBalancerNodePorts || !isLoadBalancer(spec))
	if !allocates {
		return
	}
	written := slices.Clone(spec.Ports)
	for i := range spec.Ports {
		before := slices.IndexFunc(old.Ports, func(p corev1.ServicePort) bool { return p.Name == spec.Ports[i].Name })
		if before >= 0 && !hasNodePort(written, old.Ports[before].NodePort) {
			fill(&spec.Ports[i].NodePort, old.Ports[before].NodePort)
		}
	}
}

func hasNodePort(ports []corev1.ServicePort, number int32) bool {
	return slices.ContainsFunc(ports, func(p corev1.ServicePort) bool { return p.NodePort == number })
}

// dropOutdated takes out what the Service's type has no use for any more. A value that the update itself sets stays, and the cluster refuses it.
func dropOutdated(spec, old *corev1.ServiceSpec) {
	if !hasAddress(spec) {
		dropUnchanged(&spec.ClusterIP, old.ClusterIP)
		dropUnchanged(&spec.ClusterIPs, old.ClusterIPs)
		dropUnchanged(&spec.IPFamilies, old.IPFamilies)
		dropUnchanged(&spec.IPFamilyPolicy, old.IPFamilyPolicy)
		spec.InternalTrafficPolicy = nil
	}
	if !hasHealthCheck(spec) {
		dropUnchanged(&spec.HealthCheckNodePort, old.HealthCheckNodePort)
	}
	if !isLoadBalancer(spec) {
		dropUnchanged(&spec.AllocateLoadBalancerNodePorts, old.AllocateLoadBalancerNodePorts)
		dropUnchanged(&spec.LoadBalancerClass, old.LoadBalancerClass)
	}
	if hasNodePorts(spec) {
		return
	}
	dropUnchanged(&spec.ExternalTrafficPolicy, old.ExternalTrafficPolicy)
	for i := range spec.Ports {
		if hasNodePort(old.Ports, spec.Ports[i].NodePort) {
			spec.Ports[i].NodePort = 0
		}
	}
}

func dropUnchanged[T any](field *T, old T) {
	if reflect.DeepEqual(*field, old) {
		*field = *new(T)
	}
}
