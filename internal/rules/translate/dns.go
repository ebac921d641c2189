package translate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// DNS is a workspace's name server, which answers for upstream's namespace names.
type DNS struct {
	// Address is empty where none is installed.
	Address string
	// Unused says that Pods do not get it yet, and Starting that they are about to. NetworkPolicies allow it already.
	Unused, Starting bool
	// Namespace is where it runs, and Domain the cluster's.
	Namespace, Domain string
}

// use gives a Pod the resolv.conf that a plain cluster would, but with the workspace's server.
func (d DNS) use(spec map[string]any, namespace string) {
	config, _ := spec["dnsConfig"].(map[string]any)
	servers, _ := config["nameservers"].([]any)
	policy, _ := spec["dnsPolicy"].(string)
	clusterFirst := policy == string(corev1.DNSClusterFirstWithHostNet) ||
		(policy == "" || policy == string(corev1.DNSClusterFirst)) && spec["hostNetwork"] != true
	if d.Address == "" || d.Unused || !clusterFirst || len(servers) > 0 {
		return
	}
	// The server can add the origin to a name, but cannot cut a long one as the mapping does.
	namespace = strings.TrimSuffix(origin.Mapper{}.Map(namespace), "-")
	searches := []any{namespace + ".svc." + d.Domain, "svc." + d.Domain, d.Domain}
	own, _ := config["searches"].([]any)
	for _, search := range own {
		if name, _ := search.(string); !slices.Contains(searches[:3], any(name)) {
			searches = append(searches, search)
		}
	}
	options, _ := config["options"].([]any)
	if !slices.Contains(field.Path("options[*].name").Values(config), any("ndots")) {
		options = append(options, map[string]any{"name": "ndots", "value": "5"})
	}
	spec["dnsPolicy"] = string(corev1.DNSNone)
	spec["dnsConfig"] = map[string]any{"nameservers": []any{d.Address}, "searches": searches, "options": options}
}

// UsesNameServer reports whether a PodSpec of a copy has that address for its name server.
func UsesNameServer(kind kinds.Kind, copied *unstructured.Unstructured, address string) bool {
	specs, _ := podspec.Find(copied.Object, kind.PodSpecs) // Down reports what is wrong with them.
	return slices.ContainsFunc(specs, func(m podspec.Match) bool {
		servers, _ := field.Path("dnsConfig.nameservers").Get(m.Spec).([]any)
		return slices.Contains(servers, any(address))
	})
}

// dnsRule returns an egress rule for the cluster's and the workspace's name servers, if a policy allows DNS.
// Its own exception cannot do that, since its selectors are narrowed to the workspace.
func (t *Translator) dnsRule(kind kinds.Kind, obj map[string]any) map[string]any {
	if kind.Egress == "" || t.Confined || !slices.ContainsFunc(kind.Egress.Maps(obj), allowsDNS) {
		return nil
	}
	peer := func(namespace, label, value string) any {
		return map[string]any{
			"namespaceSelector": map[string]any{"matchLabels": map[string]any{corev1.LabelMetadataName: namespace}},
			"podSelector":       map[string]any{"matchLabels": map[string]any{label: value}},
		}
	}
	peers := []any{peer(metav1.NamespaceSystem, "k8s-app", "kube-dns")}
	if t.DNS.Address != "" {
		peers = append(peers, peer(t.DNS.Namespace, api.LabelDNS, t.Origin))
	}
	return map[string]any{"to": peers, "ports": []any{
		map[string]any{"protocol": "UDP", "port": int64(53)}, map[string]any{"protocol": "TCP", "port": int64(53)},
	}}
}

// allowsDNS recognises a rule that opens port 53 by name or number, or all ports of kube-system or of all.
func allowsDNS(rule map[string]any) bool {
	if ports := field.Path("ports").Maps(rule); len(ports) > 0 {
		return slices.ContainsFunc(ports, func(p map[string]any) bool { return p["port"] == int64(53) || p["port"] == "dns" })
	}
	return slices.ContainsFunc(field.Path("to").Maps(rule), func(peer map[string]any) bool {
		selector, selects := peer["namespaceSelector"].(map[string]any)
		labels, _ := selector["matchLabels"].(map[string]any)
		pods, _ := peer["podSelector"].(map[string]any)
		podLabels, _ := pods["matchLabels"].(map[string]any)
		inSystem := selects && len(selector) == 0 || labels[corev1.LabelMetadataName] == metav1.NamespaceSystem || labels["name"] == metav1.NamespaceSystem
		return inSystem && (len(pods) == 0 || podLabels["k8s-app"] == "kube-dns")
	})
}
