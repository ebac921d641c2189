package defaults

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

func endpoints(e *corev1.Endpoints) { //nolint:staticcheck // Workspaces serve the kind.
	for _, subset := range e.Subsets {
		for i := range subset.Ports {
			fill(&subset.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
}

func endpointSlice(s *discoveryv1.EndpointSlice) {
	for i := range s.Ports {
		fillPointer(&s.Ports[i].Name, "")
		fillPointer(&s.Ports[i].Protocol, corev1.ProtocolTCP)
	}
}

func networkPolicy(p *networkingv1.NetworkPolicy) {
	for _, rule := range p.Spec.Ingress {
		policyPorts(rule.Ports)
	}
	for _, rule := range p.Spec.Egress {
		policyPorts(rule.Ports)
	}
	if len(p.Spec.PolicyTypes) > 0 {
		return
	}
	p.Spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
	if len(p.Spec.Egress) > 0 {
		p.Spec.PolicyTypes = append(p.Spec.PolicyTypes, networkingv1.PolicyTypeEgress)
	}
}

func policyPorts(ports []networkingv1.NetworkPolicyPort) {
	for i := range ports {
		fillPointer(&ports[i].Protocol, corev1.ProtocolTCP)
	}
}
