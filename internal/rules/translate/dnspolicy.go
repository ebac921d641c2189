package translate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// dnsPods are those of one DNS server, as a NetworkPolicy names them.
type dnsPods config.ClusterDNS

// kubeDNS is where most clusters have theirs, and so where most policies expect it.
var kubeDNS = dnsPods{Namespace: metav1.NamespaceSystem, PodLabels: map[string]string{"k8s-app": "kube-dns"}, Port: 53}

func (d DNS) clusterPods() dnsPods {
	pods := dnsPods{cmp.Or(d.Cluster.Namespace, kubeDNS.Namespace), d.Cluster.PodLabels, cmp.Or(d.Cluster.Port, kubeDNS.Port)}
	if len(pods.PodLabels) == 0 {
		pods.PodLabels = kubeDNS.PodLabels
	}
	return pods
}

// dnsRule returns an egress rule for the cluster's and the workspace's name servers, if a policy allows DNS.
// Its own exception cannot do that, since its selectors are narrowed to the workspace.
func (t *Translator) dnsRule(kind kinds.Kind, obj map[string]any) map[string]any {
	cluster := t.DNS.clusterPods()
	if kind.Egress == "" || t.Confined {
		return nil
	}
	protocols := slices.DeleteFunc([]corev1.Protocol{corev1.ProtocolUDP, corev1.ProtocolTCP}, func(protocol corev1.Protocol) bool {
		return !slices.ContainsFunc(kind.Egress.Maps(obj), func(written map[string]any) bool {
			var rule networkingv1.NetworkPolicyEgressRule
			err := runtime.DefaultUnstructuredConverter.FromUnstructured(written, &rule)
			return err == nil && (kubeDNS.allowedBy(rule, protocol) || cluster.allowedBy(rule, protocol))
		})
	})
	if len(protocols) == 0 {
		return nil
	}
	peers, numbers := []any{cluster.peer()}, []int{kubeDNS.Port, cluster.Port}
	for _, backend := range t.DNS.Backends {
		peers = append(peers, dnsPods{Namespace: t.DNS.Namespace, PodLabels: map[string]string{api.LabelDNS: backend.Pods}}.peer())
		numbers = append(numbers, backend.Port)
	}
	slices.Sort(numbers)
	var ports []any
	for _, port := range slices.Compact(numbers) {
		for _, protocol := range protocols {
			ports = append(ports, map[string]any{"protocol": string(protocol), "port": int64(port)})
		}
	}
	return map[string]any{"to": peers, "ports": ports}
}

func (p dnsPods) peer() any {
	pairs := map[string]any{}
	for key, value := range p.PodLabels {
		pairs[key] = value
	}
	return map[string]any{
		"namespaceSelector": map[string]any{"matchLabels": map[string]any{corev1.LabelMetadataName: p.Namespace}},
		"podSelector":       map[string]any{"matchLabels": pairs},
	}
}

// allowedBy recognises a rule that names their port, which can only be meant for DNS, and one that selects them and whose ports
// include theirs.
func (p dnsPods) allowedBy(rule networkingv1.NetworkPolicyEgressRule, protocol corev1.Protocol) bool {
	names := func(port networkingv1.NetworkPolicyPort) bool {
		return port.Port != nil && (*port.Port == intstr.FromInt(p.Port) || port.Port.StrVal == "dns")
	}
	return slices.ContainsFunc(rule.Ports, names) || AllowsPort(rule.Ports, protocol, int32(p.Port)) && slices.ContainsFunc(rule.To, p.selectedBy)
}

// AllowsPort reports whether a NetworkPolicy's rule with these ports allows a name server's port of that protocol and number.
func AllowsPort(ports []networkingv1.NetworkPolicyPort, protocol corev1.Protocol, number int32) bool {
	return len(ports) == 0 || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool {
		switch {
		case ptr.Deref(p.Protocol, corev1.ProtocolTCP) != protocol:
			return false
		case p.Port == nil:
			return true
		case p.Port.Type == intstr.String:
			// CoreDNS has these names for port 53.
			return int(number) == kubeDNS.Port && (p.Port.StrVal == "dns" || p.Port.StrVal == "dns-tcp")
		}
		return p.Port.IntVal <= number && number <= ptr.Deref(p.EndPort, p.Port.IntVal)
	})
}

// selectedBy knows only some of the labels of the Pods and of their namespace, and takes a selector that asks for one of those to mean them.
func (p dnsPods) selectedBy(peer networkingv1.NetworkPolicyPeer) bool {
	return peer.NamespaceSelector != nil && means(peer.NamespaceSelector, labels.Set{corev1.LabelMetadataName: p.Namespace, "name": p.Namespace}) &&
		(peer.PodSelector == nil || means(peer.PodSelector, p.PodLabels))
}

func means(selector *metav1.LabelSelector, known labels.Set) bool {
	for key, value := range known {
		if selector.MatchLabels[key] == value {
			return true
		}
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(known)
}
