package translate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/field"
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
	allowsDNS := func(rule map[string]any) bool { return kubeDNS.allowedBy(rule) || cluster.allowedBy(rule) }
	if kind.Egress == "" || t.Confined || !slices.ContainsFunc(kind.Egress.Maps(obj), allowsDNS) {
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
		ports = append(ports, map[string]any{"protocol": "UDP", "port": int64(port)}, map[string]any{"protocol": "TCP", "port": int64(port)})
	}
	return map[string]any{"to": peers, "ports": ports}
}

func (p dnsPods) peer() any {
	labels := map[string]any{}
	for key, value := range p.PodLabels {
		labels[key] = value
	}
	return map[string]any{
		"namespaceSelector": map[string]any{"matchLabels": map[string]any{corev1.LabelMetadataName: p.Namespace}},
		"podSelector":       map[string]any{"matchLabels": labels},
	}
}

// allowedBy recognises a rule that opens their port by name or number, or all ports of their namespace or of all.
func (p dnsPods) allowedBy(rule map[string]any) bool {
	if ports := field.Path("ports").Maps(rule); len(ports) > 0 {
		return slices.ContainsFunc(ports, func(port map[string]any) bool { return port["port"] == int64(p.Port) || port["port"] == "dns" })
	}
	return slices.ContainsFunc(field.Path("to").Maps(rule), func(peer map[string]any) bool {
		selector, selects := peer["namespaceSelector"].(map[string]any)
		labels, _ := selector["matchLabels"].(map[string]any)
		pods, _ := peer["podSelector"].(map[string]any)
		podLabels, _ := pods["matchLabels"].(map[string]any)
		inNamespace := selects && len(selector) == 0 || labels[corev1.LabelMetadataName] == p.Namespace || labels["name"] == p.Namespace
		return inNamespace && (len(pods) == 0 || p.hasOneOf(podLabels))
	})
}

func (p dnsPods) hasOneOf(labels map[string]any) bool {
	for key, value := range p.PodLabels {
		if labels[key] == value {
			return true
		}
	}
	return false
}
