package translate

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// DNS is a workspace's name server, which answers for upstream's namespace names.
type DNS struct {
	// Address is that of the workspace's DNS Service, or empty if it has none.
	Address string
	// Starting says that the Service is about to be made, so that new workloads should wait for it.
	Starting bool
	// Backends are where the Service leads, is about to lead, or has led until a moment ago.
	Backends []DNSBackend
	// HostsImage is that of the init container which writes a Pod's /etc/hosts, or empty if Pods are to get none.
	HostsImage string
	// Namespace is where it runs, and Domain the cluster's.
	Namespace, Domain string
	// Cluster is the cluster's own, which it asks.
	Cluster config.ClusterDNS
}

// DNSBackend is where a DNS Service leads: the value of api.LabelDNS on some Pods, and a port of theirs.
type DNSBackend struct {
	Pods string
	Port int
}

// use gives a Pod the resolv.conf that a plain cluster would, but with the workspace's server.
func (d DNS) use(spec map[string]any, namespace string) {
	settings, _ := spec["dnsConfig"].(map[string]any)
	servers, _ := settings["nameservers"].([]any)
	policy, _ := spec["dnsPolicy"].(string)
	clusterFirst := policy == string(corev1.DNSClusterFirstWithHostNet) ||
		(policy == "" || policy == string(corev1.DNSClusterFirst)) && spec["hostNetwork"] != true
	if d.Address == "" || !clusterFirst || len(servers) > 0 {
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

// NameServerOf returns the first name server that an object's PodSpecs name, or nothing.
func NameServerOf(kind kinds.Kind, obj *unstructured.Unstructured) string {
	specs, _ := podspec.Find(obj.Object, kind.PodSpecs) // What is not a PodSpec names none.
	for _, match := range specs {
		if address := nameServerIn(match.Spec); address != "" {
			return address
		}
	}
	return ""
}

func nameServerIn(spec map[string]any) string {
	servers, _, _ := unstructured.NestedStringSlice(spec, "dnsConfig", "nameservers")
	return cmp.Or(servers...)
}
