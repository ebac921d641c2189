package network

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

// The names of our policies. Where one selector does not suffice, further ones have a digest after a dot.
const (
	denyName     = api.IsolationPrefix + "deny"
	allowName    = api.IsolationPrefix + "allow"
	exposePrefix = api.IsolationPrefix + "expose-"
)

// facts are what the policies of one namespace depend on.
type facts struct {
	origin string
	// hosts are the CIDRs of the nodes and the API servers.
	hosts []string
	// taken are the selectors of all ingress policies but ours, both those in the namespace and those on their way to it.
	taken []metav1.LabelSelector
	// pods are the labels of the Pods and of the Pod templates.
	pods     []labels.Set
	services []corev1.Service
}

// policies returns ours for one namespace, by name.
func policies(f facts) map[string]networkingv1.NetworkPolicySpec {
	all := map[string]networkingv1.NetworkPolicySpec{denyName: ingress(metav1.LabelSelector{})}
	allow := func(name string, within labels.Set, rule networkingv1.NetworkPolicyIngressRule) {
		for suffix, selector := range f.selectors(within) {
			all[name+suffix] = ingress(selector, rule)
		}
	}
	allow(allowName, nil, networkingv1.NetworkPolicyIngressRule{From: f.peers()})
	for _, s := range f.services {
		if ports := exposedPorts(s.Spec); len(ports) > 0 {
			allow(exposePrefix+s.Name, s.Spec.Selector, networkingv1.NetworkPolicyIngressRule{Ports: ports})
		}
	}
	return all
}

func ingress(pods metav1.LabelSelector, rules ...networkingv1.NetworkPolicyIngressRule) networkingv1.NetworkPolicySpec {
	return networkingv1.NetworkPolicySpec{PodSelector: pods, Ingress: rules, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}}
}

// selectors returns, by the ending of their policies' names, those that together match each known Pod which has the
// labels within, and which no other policy has taken. The one with no ending is for a Pod that has no further labels. It
// covers most Pods, also those that are not known yet.
func (f facts) selectors(within labels.Set) map[string]metav1.LabelSelector {
	found := map[string]metav1.LabelSelector{}
	general, hasGeneral := outside(f.taken, within, within)
	covered := labels.Nothing()
	if hasGeneral {
		found[""] = general
		if parsed, err := metav1.LabelSelectorAsSelector(&general); err == nil {
			covered = parsed
		}
	}
	concerned := labels.SelectorFromValidatedSet(within)
	for _, pod := range f.pods {
		if !concerned.Matches(pod) || covered.Matches(pod) {
			continue
		}
		if selector, exists := outside(f.taken, within, pod); exists {
			found["."+origin.Digest(selector.String())] = selector
		}
	}
	return found
}

// peers are those who may connect to a Pod for which the workspace has no policy of its own.
func (f facts) peers() []networkingv1.NetworkPolicyPeer {
	namespaces := func(r requirement) networkingv1.NetworkPolicyPeer {
		return networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []requirement{r}}}
	}
	peers := []networkingv1.NetworkPolicyPeer{
		namespaces(requirement{Key: api.LabelOrigin, Operator: metav1.LabelSelectorOpIn, Values: []string{f.origin}}),
		namespaces(requirement{Key: api.LabelOrigin, Operator: metav1.LabelSelectorOpDoesNotExist}),
	}
	for _, cidr := range sortedSet(f.hosts) {
		peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: cidr}})
	}
	return peers
}

// exposedPorts returns the Pods' ports that a Service opens to the world outside the cluster. The cluster has given it
// its defaults.
func exposedPorts(spec corev1.ServiceSpec) (ports []networkingv1.NetworkPolicyPort) {
	if len(spec.Selector) == 0 || spec.Type != corev1.ServiceTypeNodePort && spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	for _, port := range spec.Ports {
		ports = append(ports, networkingv1.NetworkPolicyPort{Protocol: &port.Protocol, Port: &port.TargetPort})
	}
	return ports
}

// restrictsIngress reports whether a policy decides who may connect to its Pods. One that names no types does.
func restrictsIngress(spec networkingv1.NetworkPolicySpec) bool {
	return len(spec.PolicyTypes) == 0 || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress)
}
