package translate

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// Translator holds the settings of one workspace on one target.
type Translator struct {
	origin.Mapper
	Target string
	// DefaultOrigin is the origin that the workspace has by nature. It differs from Origin where the operator has
	// given a rebuilt workspace the origin of its forerunner.
	DefaultOrigin string
	// Env points programs at upstream.
	Env []corev1.EnvVar
	// ClusterAccounts maps upstream ServiceAccounts, as namespace/name, to the cluster's.
	ClusterAccounts map[string]string
	// NamespaceObjects are the operator's, in each namespace. No copy may take one's name.
	NamespaceObjects []*unstructured.Unstructured
	// Confined says that one of those is a NetworkPolicy. Policies add up, so the workspace's own may then
	// allow no more than traffic within the workspace.
	Confined bool
	// Isolation holds the workspace's settings of that kind, with the shared ones filled in.
	Isolation config.Isolation
	// EndpointRanges are where Services may send traffic, besides the workspace's Pods.
	EndpointRanges []netip.Prefix
	Policy         NamespacePolicy
	DNS            DNS
	// Agent tells this one from others in the cluster. With FenceAfter, a copy gets the marks of a fence.
	Agent      string
	FenceAfter time.Duration
	// Choice is a Placement's, to be recorded on a copy.
	Choice string
	// Surplus and Overridden give a copy the annotations of those names.
	Surplus, Overridden bool
}

// AgentID returns the value of Translator.Agent.
func AgentID(options config.Options) string {
	return origin.Digest(options.AgentNamespace, options.SyncTargetName)
}

// Upstream is what the agent learns of a workspace by reaching it.
type Upstream struct {
	// Name is the logical cluster's, and DefaultOrigin the origin that follows from it.
	Name          logicalcluster.Path
	DefaultOrigin string
	// Server is the agent's own way there.
	Server kubeconfig.Endpoint
}

// New returns a workspace's Translator. It has no name server until DNS.Address is set.
func New(options config.Options, workspace config.Workspace, upstream Upstream) (*Translator, error) {
	env, err := upstream.ForPods(options).Env()
	if err != nil {
		return nil, err
	}
	ranges := make([]netip.Prefix, len(options.EndpointRanges))
	for i, text := range options.EndpointRanges {
		if ranges[i], err = netip.ParsePrefix(text); err != nil {
			return nil, err
		}
	}
	objects, err := resources.NamespaceObjects(options, workspace)
	return &Translator{
		EndpointRanges: ranges, Agent: AgentID(options), Isolation: workspace.Isolation,
		Mapper: origin.Mapper{Origin: cmp.Or(workspace.Origin, upstream.DefaultOrigin), Same: options.NamespaceMapping == config.MappingSame},
		Target: options.SyncTargetName, DefaultOrigin: upstream.DefaultOrigin, Env: env, ClusterAccounts: workspace.ServiceAccounts,
		NamespaceObjects: objects,
		Confined:         slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == "NetworkPolicy" }),
		Policy:           NamespacePolicy{Workspace: upstream.Name.String(), PodSecurityLevel: workspace.PodSecurityLevel, Labels: workspace.NamespaceLabels},
		DNS:              DNS{Namespace: options.AgentNamespace, Domain: options.ClusterDomain, Cluster: options.ClusterDNS},
	}, err
}

// ForPods says how Pods reach the workspace. Whoever reads --workload-ca-file puts that in place of the CA.
func (u Upstream) ForPods(options config.Options) kubeconfig.Endpoint {
	e := u.Server
	if options.WorkloadServer != "" {
		e.URL, e.ServerName = options.WorkloadServer, ""
	}
	base, _, _ := strings.Cut(e.URL, "/clusters/")
	e.URL = strings.TrimRight(base, "/") + u.Name.RequestPath()
	return e
}

// IsNamespaceObject reports whether the operator keeps an object of that kind and name in each namespace. The
// name of the quota's shares is taken even without a quota, so that one which is left over never passes for a copy.
func (t *Translator) IsNamespaceObject(kind schema.GroupKind, name string) bool {
	if name == api.QuotaName && kind == (schema.GroupKind{Kind: "ResourceQuota"}) {
		return true
	}
	return slices.ContainsFunc(t.NamespaceObjects, func(o *unstructured.Unstructured) bool {
		return o.GetName() == name && o.GroupVersionKind().GroupKind() == kind
	})
}
