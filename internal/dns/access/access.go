// Package access decides which NetworkPolicies must be added so that Pods reach the name server. It talks to no server.
//
// Pods send their questions to port 53 of a Service, but a NetworkPolicy sees the port of the name server's Pod, which differs
// for each workspace. So a policy that allows DNS by port 53 does not allow the name server. Policies add up, and therefore a
// second policy can allow that port while the first stays as its author wrote it.
package access

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const dnsPort = 53

var protocols = []corev1.Protocol{corev1.ProtocolUDP, corev1.ProtocolTCP}

// selects takes a selector that is nil to select everything.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
