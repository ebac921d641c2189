// Package config holds the agent's settings: their types, defaults, flags, file and checks, and the list of
// workspaces that they describe. It talks to no server.
//
// The structs define the file: a field's json tag is its key, and its comment is its text in the JSON Schema.
// A config tag marks it as "required", or as a "path" that is relative to the file. A flag belongs to the key
// with the same letters.
package config

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The values of Options.NamespaceMapping.
const (
	// MappingSuffix appends the workspace's origin to each name, so that workspaces can share a cluster.
	MappingSuffix = "suffix"
	// MappingSame keeps the names, for a cluster that serves one workspace.
	MappingSame = "same"
)

// Options are all the settings of one agent. Start from Default.
type Options struct {
	// ConfigFile is the file that Load reads.
	ConfigFile string `json:"-"`

	// FromKubeconfig lists kubeconfigs, each for one workspace, and folders of them.
	FromKubeconfig []string `json:"fromKubeconfig,omitempty" config:"path"`
	// FromContext replaces the current context of a single FromKubeconfig.
	FromContext string `json:"fromContext,omitempty"`
	// FromCluster is a workspace path, such as root:team, that replaces the one in a single FromKubeconfig.
	FromCluster string `json:"fromCluster,omitempty"`
	// ToKubeconfig reaches the cluster. Empty means in-cluster, then $KUBECONFIG, then ~/.kube/config.
	ToKubeconfig string `json:"toKubeconfig,omitempty" config:"path"`
	// ToContext replaces the current context of the cluster's kubeconfig.
	ToContext string `json:"toContext,omitempty"`
	// SyncTargetName is the name by which workspaces place objects on this cluster.
	SyncTargetName string `json:"syncTargetName,omitempty"`
	// Labels are given to the SyncTarget when it is registered or made, for Placements to select it by.
	Labels map[string]string `json:"labels,omitempty"`

	// Resources lists what to sync, besides the resources of Kinds.
	Resources []string `json:"resources,omitempty"`
	// ServeOnly lists resources that exist upstream for controllers to read, and stay empty.
	ServeOnly []string `json:"serveOnly,omitempty"`
	// Mirror lists resources whose objects show upstream where synced workloads make them.
	Mirror []string `json:"mirror,omitempty"`
	// Show lists cluster-scoped resources whose objects appear upstream, read-only.
	Show []string `json:"show,omitempty"`
	// ClusterAdmission has each write of a synced kind tried in the cluster first. It takes a gateway that passes webhook calls on.
	ClusterAdmission bool `json:"clusterAdmission"`
	// EndpointRanges are the CIDRs that Endpoints and EndpointSlices may name, besides the addresses of the workspace's own Pods.
	EndpointRanges []string `json:"endpointRanges,omitempty"`
	// Kinds adds resources, and tells the agent what it cannot know about them.
	Kinds []Kind `json:"kinds,omitempty"`

	// Namespaces, if any, are the only upstream namespaces served. Roles in them are then enough upstream.
	Namespaces []string `json:"namespaces,omitempty"`
	// ExistingNamespaces leaves the making of the cluster's namespaces to the operator, so that Roles are enough there.
	ExistingNamespaces bool `json:"existingNamespaces,omitempty"`
	// NamespaceMapping is "suffix", with which workspaces can share a cluster, or "same", which keeps the names.
	NamespaceMapping string `json:"namespaceMapping,omitempty"`
	// PodSecurityLevel is enforced in the namespaces that the agent makes.
	PodSecurityLevel string `json:"podSecurityLevel,omitempty"`
	// WorkloadServer is the URL at which Pods reach kcp. Empty means the agent's own.
	WorkloadServer string `json:"workloadServer,omitempty"`
	// WorkloadCAFile holds the CA with which Pods verify kcp. Empty means the agent's own.
	WorkloadCAFile string `json:"workloadCAFile,omitempty" config:"path"`
	// TokenLifetime is what the agent asks for when it requests a Pod's token.
	TokenLifetime metav1.Duration `json:"tokenLifetime"`

	// OrphanGrace is how long a copy stays after its original vanished without an order to delete it.
	OrphanGrace metav1.Duration `json:"orphanGrace"`
	// OrphanLimit is the number of such copies, in one workspace, past which none is deleted.
	OrphanLimit int `json:"orphanLimit"`

	// QPS limits the requests a second to each workspace and to the cluster. Zero means no limit.
	QPS float32 `json:"qps"`
	// Burst is how many requests may go at once before QPS applies.
	Burst int `json:"burst"`
	// Workers is how many objects are synced at the same time.
	Workers int `json:"workers"`

	// AgentNamespace is the cluster's namespace in which the agent is installed.
	AgentNamespace string `json:"agentNamespace,omitempty"`
	// ClusterDomain ends the DNS names of the cluster's Services.
	ClusterDomain string `json:"clusterDomain,omitempty"`
	// ClusterDNS says where the cluster's own DNS runs, for the NetworkPolicies that allow it.
	ClusterDNS ClusterDNS `json:"clusterDNS,omitzero"`
	// DNSPassthrough lists the cluster's namespaces whose Services resolve in Pods under their own names, such as istio-system.
	DNSPassthrough []string `json:"dnsPassthrough,omitempty"`
	// Gateway is the URL of the gateway to which Pods' logs and streams are served. Empty means none.
	Gateway string `json:"gateway,omitempty"`
	// GatewayCAFile holds the CA that verifies it. Empty means the system's.
	GatewayCAFile string `json:"gatewayCAFile,omitempty" config:"path"`
	// LeaderElect lets several replicas run, of which the holder of a Lease in AgentNamespace syncs.
	LeaderElect bool `json:"leaderElect,omitempty"`
	// CredentialsDir is a folder that the agent fills from the workspaces' Secrets in AgentNamespace, whose tokens it renews.
	CredentialsDir string `json:"credentialsDir,omitempty" config:"path"`
	// Listen is the address for /healthz, /readyz and /metrics. Empty means none.
	Listen string `json:"listen,omitempty"`
	// Pprof adds /debug/pprof/ there.
	Pprof bool `json:"pprof,omitempty"`
	// LogFormat is text or json.
	LogFormat string `json:"logFormat,omitempty"`

	// WorkspaceDefaults apply to every workspace, those of a folder too.
	WorkspaceDefaults WorkspaceDefaults `json:"workspaceDefaults,omitzero"`
	// Workspaces gives settings to the workspaces of FromKubeconfig, or adds others.
	Workspaces []Workspace `json:"workspaces,omitempty"`
}

// ClusterDNS describes the Pods that answer a cluster's DNS Service.
type ClusterDNS struct {
	// Namespace has them. Empty means kube-system.
	Namespace string `json:"namespace,omitempty"`
	// PodLabels select them. None means k8s-app: kube-dns.
	PodLabels map[string]string `json:"podLabels,omitempty"`
	// Port is the one on which they listen, which need not be the Service's. Zero means 53.
	Port int `json:"port,omitempty"`
}

// Kind describes one resource to the agent.
type Kind struct {
	// Resource names it in any way that kubectl takes, such as rollouts.argoproj.io.
	Resource string `json:"resource" config:"required"`
	// PodSpecPaths say where its objects hold PodSpecs, besides the built-in paths.
	PodSpecPaths []string `json:"podSpecPaths,omitempty"`
	// RemovePodSpecPaths are built-in paths to leave out.
	RemovePodSpecPaths []string `json:"removePodSpecPaths,omitempty"`
	// RunOnce says that an object which has started is never made again. Unset keeps the built-in answer.
	RunOnce *bool `json:"runOnce,omitempty"`
	// ClusterOwnedFields are the paths of values that the cluster chooses, and that never flow down.
	ClusterOwnedFields []string `json:"clusterOwnedFields,omitempty"`
	// SharedFields are the paths of values that the cluster's controllers may change. They flow down only when the user does.
	SharedFields []string `json:"sharedFields,omitempty"`
	// SecretAnnotations are the keys of annotations that name a Secret, as NAME or NAMESPACE/NAME.
	SecretAnnotations []string `json:"secretAnnotations,omitempty"`
	// ConfigMapAnnotations are the same for ConfigMaps.
	ConfigMapAnnotations []string `json:"configMapAnnotations,omitempty"`
	// Identity is the default of the identity annotation for its objects.
	Identity string `json:"identity,omitempty"`
	// DNS, if false, keeps its Pods from using the workspace's name server.
	DNS *bool `json:"dns,omitempty"`
}

// Workspace says how to reach one workspace, and what the operator allows it.
type Workspace struct {
	// Kubeconfig is the file with its address and the agent's credential.
	Kubeconfig string `json:"kubeconfig" config:"required,path"`
	// Context replaces the file's current context.
	Context string `json:"context,omitempty"`
	// Path, such as root:team, replaces the workspace in the file's URL.
	Path string `json:"path,omitempty"`
	// Origin, 8 base-36 digits, replaces the computed one, so that a rebuilt workspace takes its copies back.
	Origin string `json:"origin,omitempty"`
	// PodSecurityLevel replaces the agent's level.
	PodSecurityLevel string `json:"podSecurityLevel,omitempty"`
	// NamespaceLabels are set on each of its namespaces in the cluster.
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`
	// ServiceAccounts maps an upstream "namespace/name" to the name of a ServiceAccount in the cluster.
	ServiceAccounts map[string]string `json:"serviceAccounts,omitempty"`
	// MaxNamespaces is how many namespaces a workspace may have in the cluster. Zero means no limit.
	MaxNamespaces int `json:"maxNamespaces,omitempty"`
	// Objects, such as a ResourceQuota or a NetworkPolicy, are kept in each of a workspace's namespaces in the cluster.
	Objects []Manifest `json:"objects,omitempty"`
	Isolation
}

// WorkspaceDefaults are the fields of Workspace that all workspaces can share.
type WorkspaceDefaults struct {
	// NamespaceLabels are set on each namespace in the cluster. A workspace's own win, key by key.
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`
	// ServiceAccounts maps an upstream "namespace/name" to the name of a ServiceAccount in the cluster.
	// A workspace's own win, key by key.
	ServiceAccounts map[string]string `json:"serviceAccounts,omitempty"`
	// MaxNamespaces is how many namespaces a workspace may have in the cluster. Zero means no limit.
	MaxNamespaces int `json:"maxNamespaces,omitempty"`
	// Objects, such as a ResourceQuota or a NetworkPolicy, are kept in each of a workspace's namespaces in the cluster.
	Objects []Manifest `json:"objects,omitempty"`
	Isolation
}

// Manifest is a Kubernetes object, with an apiVersion, a kind and a name.
type Manifest map[string]any

// Default returns the settings of an agent with no flags. A kubeconfig and a target name are still needed.
func Default() Options {
	return Options{
		// With their groups, so that no CRD of the same plural can make a default ambiguous.
		Resources: []string{
			"deployments.apps",
			"statefulsets.apps",
			"daemonsets.apps",
			"replicasets.apps",
			"jobs.batch",
			"cronjobs.batch",
			"pods",
			"services",
			"ingresses.networking.k8s.io",
			"networkpolicies.networking.k8s.io",
			"persistentvolumeclaims",
			"horizontalpodautoscalers.autoscaling",
			"poddisruptionbudgets.policy",
			"replicationcontrollers",
			"resourcequotas",
			"limitranges",
			"endpoints",
			"endpointslices.discovery.k8s.io",
			"resourceclaimtemplates.resource.k8s.io",
		},
		ServeOnly: []string{
			"limitranges", "endpoints", "nodes", "ingressclasses.networking.k8s.io", "storageclasses.storage.k8s.io", "priorityclasses.scheduling.k8s.io",
			"podtemplates",
		},
		Mirror: []string{
			"pods", "replicasets.apps", "jobs.batch", "persistentvolumeclaims", "endpointslices.discovery.k8s.io", "events",
			"endpoints", "controllerrevisions.apps",
		},
		Show: []string{
			"storageclasses.storage.k8s.io", "ingressclasses.networking.k8s.io", "priorityclasses.scheduling.k8s.io", "runtimeclasses.node.k8s.io",
		},
		ClusterAdmission: true,
		ClusterDomain:    "cluster.local",
		NamespaceMapping: MappingSuffix,
		PodSecurityLevel: "baseline",
		TokenLifetime:    metav1.Duration{Duration: 24 * time.Hour},
		OrphanGrace:      metav1.Duration{Duration: time.Hour},
		OrphanLimit:      10,
		QPS:              1000,
		Burst:            2000,
		Workers:          16,
		AgentNamespace:   "kcp-syncer",
		LogFormat:        "text",
	}
}
