package access

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// NameServer is the name server of one workspace, as a NetworkPolicy can refer to it.
type NameServer struct {
	Namespace string
	// Pods selects its Pods, and Port is the workspace's port on them.
	Pods labels.Set
	Port int32
	// Aliases are other sets of labels by which a policy may mean it, such as those of the CoreDNS that the workspace once had.
	Aliases []labels.Set
	// Addresses are those of its Service and of its Pods.
	Addresses []netip.Addr
}

// Egress returns the policy to add beside one that allows port 53 of the name server, but not the workspace's port. It returns
// nil for any other policy.
func (n NameServer) Egress(policy networkingv1.NetworkPolicySpec) *networkingv1.NetworkPolicySpec {
	if !slices.Contains(policy.PolicyTypes, networkingv1.PolicyTypeEgress) {
		return nil
	}
	var ports []networkingv1.NetworkPolicyPort
	for _, protocol := range protocols {
		fallsShort := func(rule networkingv1.NetworkPolicyEgressRule) bool { return n.fallsShort(rule, protocol) }
		suffices := func(rule networkingv1.NetworkPolicyEgressRule) bool { return n.suffices(rule, protocol) }
		if slices.ContainsFunc(policy.Egress, fallsShort) && !slices.ContainsFunc(policy.Egress, suffices) {
			ports = append(ports, networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(n.Port))})
		}
	}
	if ports == nil {
		return nil
	}
	peer := networkingv1.NetworkPolicyPeer{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: labels.Set{corev1.LabelMetadataName: n.Namespace}},
		PodSelector:       &metav1.LabelSelector{MatchLabels: n.Pods},
	}
	return &networkingv1.NetworkPolicySpec{
		PodSelector: policy.PodSelector,
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
		Egress:      []networkingv1.NetworkPolicyEgressRule{{To: []networkingv1.NetworkPolicyPeer{peer}, Ports: ports}},
	}
}

// fallsShort reports whether a rule may be meant to allow the name server, and fails to.
func (n NameServer) fallsShort(rule networkingv1.NetworkPolicyEgressRule, protocol corev1.Protocol) bool {
	meant := translate.AllowsPort(rule.Ports, protocol, dnsPort) && n.mayInclude(rule.To, append([]labels.Set{n.Pods}, n.Aliases...)...)
	achieved := translate.AllowsPort(rule.Ports, protocol, n.Port) && n.mayInclude(rule.To, n.Pods)
	return meant && !achieved
}

// suffices reports whether a rule is certain to allow the name server.
func (n NameServer) suffices(rule networkingv1.NetworkPolicyEgressRule, protocol corev1.Protocol) bool {
	includes := func(peer networkingv1.NetworkPolicyPeer) bool {
		possible, certain := n.selectsNamespace(peer.NamespaceSelector)
		return possible && certain && selects(peer.PodSelector, n.Pods)
	}
	return translate.AllowsPort(rule.Ports, protocol, n.Port) && (len(rule.To) == 0 || slices.ContainsFunc(rule.To, includes))
}

// mayInclude reports whether a rule's peers may include a Pod of the name server that has one of these sets of labels.
func (n NameServer) mayInclude(peers []networkingv1.NetworkPolicyPeer, pods ...labels.Set) bool {
	return len(peers) == 0 || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
		if peer.IPBlock != nil {
			return slices.ContainsFunc(n.Addresses, func(address netip.Addr) bool { return inBlock(*peer.IPBlock, address) })
		}
		possible, _ := n.selectsNamespace(peer.NamespaceSelector)
		return possible && slices.ContainsFunc(pods, func(set labels.Set) bool { return selects(peer.PodSelector, set) })
	})
}

// selectsNamespace judges a selector without the labels of the name server's namespace, which the agent may not read. It knows
// the label with the name, and that the namespace has none of the labels that mark a workspace's.
func (n NameServer) selectsNamespace(selector *metav1.LabelSelector) (possible, certain bool) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if selector == nil || err != nil {
		return false, true // A peer without this selector is in the policy's own namespace.
	}
	requirements, _ := parsed.Requirements()
	certain = true
	for _, requirement := range requirements {
		if key := requirement.Key(); key != corev1.LabelMetadataName && !strings.Contains(key, api.Prefix) {
			certain = false
		} else if !requirement.Matches(labels.Set{corev1.LabelMetadataName: n.Namespace}) {
			return false, true
		}
	}
	return true, certain
}

func inBlock(block networkingv1.IPBlock, address netip.Addr) bool {
	contains := func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(address)
	}
	return contains(block.CIDR) && !slices.ContainsFunc(block.Except, contains)
}
