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

	// FromKubeconfig lists kubeconfigs, each for one workspace, and folders of such kubeconfigs. Files may come and go in a folder
	// while the agent runs.
	FromKubeconfig []string `json:"fromKubeconfig,omitempty" config:"path"`
	// FromContext names the context to use in place of the current one. It needs FromKubeconfig to be a single file.
	FromContext string `json:"fromContext,omitempty"`
	// FromCluster is a workspace path, such as root:team, that replaces the one in the server's URL. It needs FromKubeconfig to be a
	// single file.
	FromCluster string `json:"fromCluster,omitempty"`
	// ToKubeconfig is the kubeconfig of the cluster. Without it, the agent tries its Pod's ServiceAccount, then $KUBECONFIG, then
	// ~/.kube/config.
	ToKubeconfig string `json:"toKubeconfig,omitempty" config:"path"`
	// ToContext names the context to use in the cluster's kubeconfig. With it, the Pod's ServiceAccount is passed over.
	ToContext string `json:"toContext,omitempty"`
	// SyncTargetName is this cluster's name, which must be a DNS label. Users place objects on the cluster by giving this name in
	// the label kcp-syncer.dev/target.
	SyncTargetName string `json:"syncTargetName,omitempty"`
	// Labels are given to the SyncTarget when it is made, so that Placements can select it.
	Labels map[string]string `json:"labels,omitempty"`

	// Resources lists what to sync, in any spelling that kubectl takes. It replaces the default list, and the entries of Kinds are
	// added to it. ConfigMaps and Secrets need no entry, since they follow the objects that name them.
	Resources []string `json:"resources,omitempty"`
	// ServeOnly lists resources whose APIs exist in the workspace for controllers to use. They start empty, unless another list names
	// them too. With nodes, a workspace sees the name, zone, readiness and cordon of each Node that runs one of its Pods.
	ServeOnly []string `json:"serveOnly,omitempty"`
	// Mirror lists the resources whose objects appear in the workspace when a synced workload makes them in the cluster, such as a
	// Deployment's Pods.
	Mirror []string `json:"mirror,omitempty"`
	// Show lists the cluster-scoped resources whose objects appear in the workspace, read-only. Add nodes to show every Node
	// whole, and persistentvolumes if users may know about your storage.
	Show []string `json:"show,omitempty"`
	// ClusterAdmission makes kcp refuse a write that the cluster would refuse. It takes effect only with a gateway that has
	// --webhook-listen.
	ClusterAdmission bool `json:"clusterAdmission"`
	// EndpointRanges lists the CIDRs that a workspace's Endpoints and EndpointSlices may name, besides the addresses of its own Pods.
	EndpointRanges []string `json:"endpointRanges,omitempty"`
	// Kinds lists further resources to sync, or changes what the agent knows about a resource.
	Kinds []Kind `json:"kinds,omitempty"`

	// Namespaces lists the only namespaces of a workspace that the agent serves. The agent then lists and watches nothing
	// workspace-wide, so Roles are enough there. An empty list means all.
	Namespaces []string `json:"namespaces,omitempty"`
	// ExistingNamespaces says that the operator makes the namespaces in the cluster. The agent then lists and watches nothing
	// cluster-wide, so Roles are enough there. List them in the key Namespaces.
	ExistingNamespaces bool `json:"existingNamespaces,omitempty"`
	// NamespaceMapping says how namespaces are named in the cluster. With "suffix", shop becomes a name like shop-1a2b3c4d, which
	// differs for each workspace. With "same", the names are kept, and the agent serves only one workspace.
	NamespaceMapping string `json:"namespaceMapping,omitempty"`
	// PodSecurityLevel is the Pod Security level that is enforced in the namespaces that the agent makes.
	PodSecurityLevel string `json:"podSecurityLevel,omitempty"`
	// WorkloadServer is the https URL at which Pods reach kcp. Without it, Pods get the address that the agent uses.
	WorkloadServer string `json:"workloadServer,omitempty"`
	// WorkloadCAFile is a PEM file with the CA by which Pods verify kcp. Without it, Pods trust what the agent trusts for that
	// address.
	WorkloadCAFile string `json:"workloadCAFile,omitempty" config:"path"`
	// TokenLifetime is the lifetime that the agent requests for Pods' tokens, at least 10m. A token is renewed before half of the
	// lifetime that kcp grants has passed.
	TokenLifetime metav1.Duration `json:"tokenLifetime"`

	// OrphanGrace is how long a copy stays after its original has vanished without being deleted, as happens when its CRD is deleted.
	OrphanGrace metav1.Duration `json:"orphanGrace"`
	// OrphanLimit guards against mass deletion. If more copies than this have lost their originals in one workspace, the agent deletes
	// none of them and waits for the operator.
	OrphanLimit int `json:"orphanLimit"`

	// QPS limits the requests per second to each workspace and to the cluster. Zero lifts the limit.
	QPS float32 `json:"qps"`
	// Burst is how many requests may go at once before QPS applies.
	Burst int `json:"burst"`
	// Workers is how many objects of one workspace are synced at the same time.
	Workers int `json:"workers"`

	// AgentNamespace is the cluster's namespace in which the agent is installed.
	AgentNamespace string `json:"agentNamespace,omitempty"`
	// ClusterDomain is the domain in which the DNS names of the cluster's Services end.
	ClusterDomain string `json:"clusterDomain,omitempty"`
	// ClusterDNS says which Pods are the cluster's own DNS. A workspace's NetworkPolicy that allows DNS is made to allow these Pods.
	ClusterDNS ClusterDNS `json:"clusterDNS,omitzero"`
	// DNSPassthrough lists the cluster's namespaces whose Services resolve in Pods under their own names, such as istio-system.
	DNSPassthrough []string `json:"dnsPassthrough,omitempty"`
	// Gateway is the https URL of the gateway. The agent dials it, and serves Pods' logs, streams and webhooks through that
	// connection.
	Gateway string `json:"gateway,omitempty"`
	// GatewayCAFile is a PEM file with the CA that verifies the gateway. Without it, the system's roots are used.
	GatewayCAFile string `json:"gatewayCAFile,omitempty" config:"path"`
	// LeaderElect lets several replicas run. Only the one that holds the Lease kcp-syncer-NAME in AgentNamespace syncs.
	LeaderElect bool `json:"leaderElect,omitempty"`
	// CredentialsDir is a folder to which the agent writes the kubeconfig from each workspace's Secret in AgentNamespace. The agent
	// also renews their tokens daily. List the folder in FromKubeconfig too.
	CredentialsDir string `json:"credentialsDir,omitempty" config:"path"`
	// Listen is the address, such as :8080, at which the agent serves /healthz, /readyz and /metrics over plain HTTP. Without it, they
	// are not served.
	Listen string `json:"listen,omitempty"`
	// Pprof also serves /debug/pprof/ at Listen. The profiles are open to everyone who can reach that address.
	Pprof bool `json:"pprof,omitempty"`
	// LogFormat is the format of the log. With "json", each line is an object with time, level and msg.
	LogFormat string `json:"logFormat,omitempty"`

	// WorkspaceDefaults gives settings to every workspace, including those that come to a folder later. A workspace's own hosts and
	// priorityClasses replace the shared lists, its objects are added, and in a map its entries win key by key.
	WorkspaceDefaults WorkspaceDefaults `json:"workspaceDefaults,omitzero"`
	// Workspaces gives settings to single workspaces. An entry applies to a file of FromKubeconfig, also to one in a folder, or else
	// adds a workspace.
	Workspaces []Workspace `json:"workspaces,omitempty"`
}

// ClusterDNS describes the Pods that answer a cluster's DNS Service.
type ClusterDNS struct {
	// Namespace is where the DNS Pods run. It defaults to kube-system. On OpenShift, use openshift-dns.
	Namespace string `json:"namespace,omitempty"`
	// PodLabels selects the DNS Pods. It defaults to "k8s-app: kube-dns". On OpenShift, use "dns.operator.openshift.io/daemonset-dns:
	// default".
	PodLabels map[string]string `json:"podLabels,omitempty"`
	// Port is where the DNS Pods listen, which need not be the port of their Service. It defaults to 53. On OpenShift, use 5353.
	Port int `json:"port,omitempty"`
}

// Kind describes one resource to the agent.
type Kind struct {
	// Resource names the resource in any spelling that kubectl takes, such as rollouts.argoproj.io.
	Resource string `json:"resource" config:"required"`
	// PodSpecPaths lists the JSONPaths at which the objects hold PodSpecs, besides the built-in paths. Quote a path that has brackets.
	PodSpecPaths []string `json:"podSpecPaths,omitempty"`
	// RemovePodSpecPaths lists built-in paths that do not apply to this resource.
	RemovePodSpecPaths []string `json:"removePodSpecPaths,omitempty"`
	// RunOnce says that an object which has started must never be made again, like a Job. Without it, the built-in answer holds.
	RunOnce *bool `json:"runOnce,omitempty"`
	// ClusterOwnedFields lists the fields whose values the cluster chooses, and which are never copied to the cluster. Write a path
	// with dots, such as spec.ports[*].nodePort for a field in a list.
	ClusterOwnedFields []string `json:"clusterOwnedFields,omitempty"`
	// SharedFields lists the fields that the cluster's controllers may change. Such a field is copied to the cluster only when the
	// user changes it.
	SharedFields []string `json:"sharedFields,omitempty"`
	// SecretAnnotations lists the keys of annotations that name a Secret, as NAME or NAMESPACE/NAME. The Secret then follows the
	// object, and the namespace is mapped. Those of ingress-nginx, NGINX and HAProxy on Ingresses are built in.
	SecretAnnotations []string `json:"secretAnnotations,omitempty"`
	// ConfigMapAnnotations lists the keys of annotations that name a ConfigMap, in the same way as SecretAnnotations.
	ConfigMapAnnotations []string `json:"configMapAnnotations,omitempty"`
	// Identity says which credentials the Pods get if an object lacks the annotation kcp-syncer.dev/identity.
	Identity string `json:"identity,omitempty"`
	// DNS, if false, keeps the Pods of this resource from using the workspace's name server.
	DNS *bool `json:"dns,omitempty"`
}

// Workspace says how to reach one workspace, and what the operator allows it.
type Workspace struct {
	// Kubeconfig is the file with the workspace's address and the agent's credential.
	Kubeconfig string `json:"kubeconfig" config:"required,path"`
	// Context replaces the file's current context.
	Context string `json:"context,omitempty"`
	// Path, such as root:team, replaces the workspace in the file's URL.
	Path string `json:"path,omitempty"`
	// Origin replaces the computed origin, so that a rebuilt workspace takes its copies back. Copy it, in quotes, from the label
	// kcp-syncer.dev/origin of one of the workspace's namespaces in the cluster.
	Origin string `json:"origin,omitempty"`
	// PodSecurityLevel replaces the agent's level for this workspace.
	PodSecurityLevel string `json:"podSecurityLevel,omitempty"`
	// NamespaceLabels are set on each of the workspace's namespaces in the cluster.
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`
	// ServiceAccounts maps a "namespace/name" in the workspace to a ServiceAccount that the operator creates in the cluster's
	// namespace. Pods then run as that ServiceAccount. They keep kcp's token unless their identity is "cluster".
	ServiceAccounts map[string]string `json:"serviceAccounts,omitempty"`
	// MaxNamespaces is how many namespaces the workspace may have in the cluster, including retained ones. Zero means no limit.
	MaxNamespaces int `json:"maxNamespaces,omitempty"`
	// Objects lists manifests, such as a LimitRange or a NetworkPolicy, that the agent keeps in each of the workspace's namespaces in
	// the cluster. The workspace's own objects cannot take their names. An object that you take out of the list is deleted only if its
	// kind syncs.
	Objects []Manifest `json:"objects,omitempty"`
	Isolation
}

// WorkspaceDefaults are the fields of Workspace that all workspaces can share.
type WorkspaceDefaults struct {
	// NamespaceLabels are set on each of the workspace's namespaces in the cluster.
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`
	// ServiceAccounts maps a "namespace/name" in the workspace to a ServiceAccount that the operator creates in the cluster's
	// namespace. Pods then run as that ServiceAccount. They keep kcp's token unless their identity is "cluster".
	ServiceAccounts map[string]string `json:"serviceAccounts,omitempty"`
	// MaxNamespaces is how many namespaces the workspace may have in the cluster, including retained ones. Zero means no limit.
	MaxNamespaces int `json:"maxNamespaces,omitempty"`
	// Objects lists manifests, such as a LimitRange or a NetworkPolicy, that the agent keeps in each of the workspace's namespaces in
	// the cluster. The workspace's own objects cannot take their names. An object that you take out of the list is deleted only if its
	// kind syncs.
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
			"podtemplates", "persistentvolumes",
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
