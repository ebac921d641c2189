package translate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/names"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// DNS is a workspace's name server, which answers for upstream's namespace names.
type DNS struct {
	// Address is empty where none is installed.
	Address string
	// Unused says that Pods do not get it yet, and Starting that they are about to. NetworkPolicies allow it already.
	Unused, Starting bool
	// Shared is zero unless other workspaces have the same Pods.
	Shared names.Backend
	// Namespace is where it runs, and Domain the cluster's.
	Namespace, Domain string
	// Cluster is the cluster's own, which it asks.
	Cluster config.ClusterDNS
}

// use gives a Pod the resolv.conf that a plain cluster would, but with the workspace's server.
func (d DNS) use(spec map[string]any, namespace string) {
	settings, _ := spec["dnsConfig"].(map[string]any)
	servers, _ := settings["nameservers"].([]any)
	policy, _ := spec["dnsPolicy"].(string)
	clusterFirst := policy == string(corev1.DNSClusterFirstWithHostNet) ||
		(policy == "" || policy == string(corev1.DNSClusterFirst)) && spec["hostNetwork"] != true
	if d.Address == "" || d.Unused || !clusterFirst || len(servers) > 0 {
		return
	}
	// The server can add the origin to a name, but cannot cut a long one as the mapping does.
	namespace = strings.TrimSuffix(origin.Mapper{}.Map(namespace), "-")
	searches := []any{namespace + ".svc." + d.Domain, "svc." + d.Domain, d.Domain}
	own, _ := settings["searches"].([]any)
	for _, search := range own {
		if name, _ := search.(string); !slices.Contains(searches[:3], any(name)) {
			searches = append(searches, search)
		}
	}
	options, _ := settings["options"].([]any)
	if !slices.Contains(field.Path("options[*].name").Values(settings), any("ndots")) {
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
