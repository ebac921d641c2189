// Package access decides which NetworkPolicies must be added so that Pods reach the name server. It talks to no server.
//
// Pods send their questions to port 53 of a Service, but a NetworkPolicy sees the port of the name server's Pod, which differs
// for each workspace. So a policy that allows DNS by port 53 does not allow the name server. Policies add up, and therefore a
// second policy can allow that port while the first stays as its author wrote it.
package access

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const dnsPort = 53

var protocols = []corev1.Protocol{corev1.ProtocolUDP, corev1.ProtocolTCP}

// allowsPort reports whether a rule with these ports allows one of that protocol and number.
func allowsPort(ports []networkingv1.NetworkPolicyPort, protocol corev1.Protocol, number int32) bool {
	return len(ports) == 0 || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool {
		switch {
		case p.Protocol == nil && protocol != corev1.ProtocolTCP, p.Protocol != nil && *p.Protocol != protocol:
			return false
		case p.Port == nil:
			return true
		case p.Port.Type == intstr.String:
			// CoreDNS has these names for port 53.
			return number == dnsPort && (p.Port.StrVal == "dns" || p.Port.StrVal == "dns-tcp")
		case p.EndPort != nil:
			return p.Port.IntVal <= number && number <= *p.EndPort
		}
		return p.Port.IntVal == number
	})
}

// selects takes a selector that is nil to select everything.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
