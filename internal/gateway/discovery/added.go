package discovery

import (
	"path"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

var (
	streamVerbs = metav1.Verbs{"create", "get"}
	editVerbs   = metav1.Verbs{"get", "patch", "update"}
	proxyVerbs  = metav1.Verbs{"create", "delete", "get", "patch", "update"}
)

// subresources are those of the core group that the gateway serves, as a cluster lists them.
var subresources = []metav1.APIResource{
	{Name: "pods/attach", Kind: "PodAttachOptions", Verbs: streamVerbs},
	{Name: "pods/ephemeralcontainers", Kind: "Pod", Verbs: editVerbs},
	{Name: "pods/eviction", Group: policyv1.GroupName, Version: "v1", Kind: "Eviction", Verbs: metav1.Verbs{"create"}},
	{Name: "pods/exec", Kind: "PodExecOptions", Verbs: streamVerbs},
	{Name: "pods/log", Kind: "Pod", Verbs: metav1.Verbs{"get"}},
	{Name: "pods/portforward", Kind: "PodPortForwardOptions", Verbs: streamVerbs},
	{Name: "pods/proxy", Kind: "PodProxyOptions", Verbs: proxyVerbs},
	{Name: "pods/resize", Kind: "Pod", Verbs: editVerbs},
	{Name: "services/proxy", Kind: "ServiceProxyOptions", Verbs: proxyVerbs},
}

// withSubresources adds those whose resources the workspace has.
func withSubresources(core []metav1.APIResource) []metav1.APIResource {
	listed := func(name string) bool {
		return slices.ContainsFunc(core, func(r metav1.APIResource) bool { return r.Name == name })
	}
	for _, subresource := range subresources {
		if listed(path.Dir(subresource.Name)) && !listed(subresource.Name) {
			subresource.Namespaced = true
			core = append(core, subresource)
		}
	}
	return core
}

func podMetrics() []metav1.APIResource {
	return []metav1.APIResource{{Name: tunnel.Metrics.Resource, Namespaced: true, Kind: tunnel.MetricsKind, Verbs: metav1.Verbs{"get", "list"}}}
}
