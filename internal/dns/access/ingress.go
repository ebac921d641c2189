package access

import (
	"reflect"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// Ingress returns the policy to add to those of the agent's namespace, so that whoever could ask one of the former Pods can ask
// the name server's Pods. It returns nil if no policy restricts the name server's Pods.
func Ingress(policies []networkingv1.NetworkPolicySpec, pods labels.Set, former []labels.Set) *networkingv1.NetworkPolicySpec {
	if _, restricted := ingressRules(policies, pods); !restricted {
		return nil
	}
	added := &networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: pods},
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
	}
	for _, set := range former {
		rules, restricted := ingressRules(policies, set)
		if !restricted {
			rules = []networkingv1.NetworkPolicyIngressRule{{}} // This rule allows everything.
		}
		for _, rule := range rules {
			widened := networkingv1.NetworkPolicyIngressRule{From: rule.From, Ports: workspacePorts(rule.Ports)}
			known := slices.ContainsFunc(added.Ingress, func(other networkingv1.NetworkPolicyIngressRule) bool { return reflect.DeepEqual(other, widened) })
			if widened.Ports != nil && !known {
				added.Ingress = append(added.Ingress, widened)
			}
		}
	}
	if added.Ingress == nil {
		return nil
	}
	return added
}

// ingressRules returns the rules for Pods with these labels, and whether any policy restricts them at all.
func ingressRules(policies []networkingv1.NetworkPolicySpec, pods labels.Set) (rules []networkingv1.NetworkPolicyIngressRule, restricted bool) {
	for _, policy := range policies {
		if slices.Contains(policy.PolicyTypes, networkingv1.PolicyTypeIngress) && selects(&policy.PodSelector, pods) {
			rules, restricted = append(rules, policy.Ingress...), true
		}
	}
	return rules, restricted
}

// workspacePorts returns all ports that a workspace can get, for each protocol in which the given ports include 53.
func workspacePorts(given []networkingv1.NetworkPolicyPort) (ports []networkingv1.NetworkPolicyPort) {
	for _, protocol := range protocols {
		if translate.AllowsPort(given, protocol, dnsPort) {
			ports = append(ports, networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(api.FirstDNSPort)), EndPort: new(int32(api.LastDNSPort))})
		}
	}
	return ports
}
