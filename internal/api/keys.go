package api

import "strings"

// Group is the API group of the SyncTarget, and Prefix starts every key.
const (
	Group  = "kcp-syncer.dev"
	Prefix = Group + "/"
)

// FieldManager signs the agent's writes. Children inherit a copy's labels, but not this.
const FieldManager = "kcp-syncer"

// ReservedPrefix starts the name of each Secret, ConfigMap and volume that the agent makes for itself.
const ReservedPrefix = "kcp-syncer-"

// AgentsNamespace holds, in a workspace, the ServiceAccounts of the registered agents.
const AgentsNamespace = "kcp-syncer"

// Keys that users write.
const (
	// LabelTarget places a Namespace or an object on a cluster. An empty value keeps it upstream.
	LabelTarget = Prefix + "target"
	// LabelPlacement has a Placement choose the clusters instead. On one object, LabelTarget wins.
	LabelPlacement = Prefix + "placement"
	// AnnotationIdentity chooses whose credentials an object's Pods get.
	AnnotationIdentity = Prefix + "identity"
	// AnnotationPodSpecPaths, on a CRD, says where its objects hold PodSpecs.
	AnnotationPodSpecPaths = Prefix + "pod-spec-paths"
	// AnnotationReleaseOrphans, on a SyncTarget, raises the orphan limit to its value for one sweep.
	AnnotationReleaseOrphans = Prefix + "release-orphans"
)

// Keys that the agent writes upstream.
const (
	// AnnotationPlaced, beside LabelPlacement, holds the choice.
	AnnotationPlaced = Prefix + "placed"
	// ReportPrefix starts the annotation in which a cluster reports on an original, if one of the two agents is below ProtocolFleet.
	ReportPrefix = "status." + Prefix
	// AnnotationAllocated records, by path, the values that the cluster chose.
	AnnotationAllocated = Prefix + "allocated"
	// AnnotationStarted holds the UID of a run-once object that has begun. A new object that is made from
	// an exported manifest inherits the annotation but not the UID, and so runs.
	AnnotationStarted = Prefix + "started"
	// AnnotationRetained names the cluster that keeps a claim's data. It also marks the claim there.
	AnnotationRetained = Prefix + "retained"
	// AnnotationDeletedWith holds the UID and the propagation policy of a deleted workload that waits for another party's finalizer.
	AnnotationDeletedWith = Prefix + "deleted-with"
	// AnnotationMirror marks an object that only shows one of a cluster; see Mirror.
	AnnotationMirror = Prefix + "mirror"
	// AnnotationClusters marks an object that agents show, and names the targets that have it.
	AnnotationClusters = Prefix + "clusters"
	// AnnotationAdopted holds the UID of the owner that the agent gave an original, since its copy was adopted.
	AnnotationAdopted = Prefix + "adopted"
	// AnnotationPublished marks a CRD that an agent published, and says from what.
	AnnotationPublished = Prefix + "published"
	// LabelTwin marks a webhook configuration that an agent wrote, and holds its target's name.
	LabelTwin = Prefix + "twin"
	// AnnotationConversion, on a CRD, keeps the Service and the CA of a conversion webhook that an agent redirected.
	AnnotationConversion = Prefix + "conversion"
	// MatchTwinned names the match condition that mutes a webhook, and MatchNoAgent the one by which its twin leaves
	// out the agents' writes.
	MatchTwinned = Prefix + "twinned"
	MatchNoAgent = Prefix + "no-agent"
)

// AnnotationExportKey, on an APIExport, holds a digest of the secret by which its hook calls the gateway. kcp copies an annotation
// with this prefix to each APIBinding.
const AnnotationExportKey = "extra.apis.kcp.io/kcp-syncer-admission"

// Keys that the agent writes in the cluster.
const (
	// LabelOrigin says which workspace and target an object belongs to.
	LabelOrigin = Prefix + "origin"
	// LabelCredential marks a Secret with one workspace's kubeconfig, and holds the target's name.
	LabelCredential = Prefix + "credential"
	// LabelDNS holds the origin on a workspace's DNS Service, and on the NetworkPolicies that the agent adds to allow its port. On the
	// name server's Pods it holds SharedDNS.
	LabelDNS = Prefix + "dns"
	// AnnotationServer, on a Service of the shared name server, is the URL at which the workspace's Pods reach kcp.
	AnnotationServer = Prefix + "server"
	// LabelFence marks a copy that its agent deletes once it has been out of touch with kcp for as long as
	// AnnotationFenceAfter says. It holds a digest that tells that agent from others in the cluster.
	LabelFence           = Prefix + "fence"
	AnnotationFenceAfter = Prefix + "fence-after"
	// NamespaceLabelPrefix starts the keys under which a Namespace carries its upstream labels, where they
	// can be selected but mean nothing to the cluster.
	NamespaceLabelPrefix = "upstream." + Prefix

	// AnnotationUpstreamUID and AnnotationUpstreamGeneration say which original a copy shows.
	AnnotationUpstreamUID        = Prefix + "upstream-uid"
	AnnotationUpstreamGeneration = Prefix + "upstream-generation"
	// AnnotationApplied holds digests of what was last applied, so that a restart writes nothing.
	AnnotationApplied = Prefix + "applied"
	// AnnotationShared records, by path, the user's values of the fields that the cluster may move too.
	AnnotationShared = Prefix + "shared"
	// AnnotationGates lists the readiness gates of a Pod whose conditions come from upstream.
	AnnotationGates = Prefix + "gates"
	// AnnotationEdited holds the origin, on a child that may lose its controller: its labels were edited through its
	// mirror, or it is to outlast its owner's deletion. It shows that the child is still the workspace's.
	AnnotationEdited = Prefix + "edited"
	// AnnotationKeptStamp, on a child that was edited through its mirror, holds two digests: the one that stays in the mirror's
	// AnnotationApplied, and the one for which it stands since the edit.
	AnnotationKeptStamp = Prefix + "kept-stamp"
	// AnnotationGoesWith, on a claim that a StatefulSet has left by scaling down, holds the UID of the original whose deletion
	// is to take it along.
	AnnotationGoesWith = Prefix + "goes-with"
	// AnnotationWorkspace and AnnotationUpstreamNamespace say where a Namespace comes from.
	AnnotationWorkspace         = Prefix + "workspace"
	AnnotationUpstreamNamespace = Prefix + "upstream-namespace"
)

// Finalizer is on an original while the target may hold a copy, and on a run-once copy until its outcome
// is upstream.
func Finalizer(target string) string { return Prefix + target }

// Holders returns the targets that have a finalizer among those given.
func Holders(finalizers []string) []string {
	var targets []string
	for _, f := range finalizers {
		if target, ok := strings.CutPrefix(f, Prefix); ok {
			targets = append(targets, target)
		}
	}
	return targets
}

// Reserved reports whether only the agent may use the name.
func Reserved(name string) bool { return strings.HasPrefix(name, ReservedPrefix) }

// AnchorName names the upstream Secret to which a target's tokens in one namespace are bound.
func AnchorName(target string) string { return ReservedPrefix + "anchor-" + target }

// InstallName names what is made for one target's agent on either side: its ServiceAccount, roles and Lease.
func InstallName(target string) string { return ReservedPrefix + target }

// DNSName names the Service of a workspace's name server, in the agent's namespace.
func DNSName(origin string) string { return ReservedPrefix + "dns-" + origin }

// SharedDNSName names the name server that a target's workspaces share, in the agent's namespace.
func SharedDNSName(target string) string { return ReservedPrefix + "names-" + target }

// SharedDNS is the value of LabelDNS on its Pods. No origin has a dot.
func SharedDNS(target string) string { return target[:min(len(target), 59)] + ".all" }

// TypePolicyName names the admission policy that checks the types which a published CRD leaves out, and its binding.
func TypePolicyName(crd string) string { return ReservedPrefix + "types-" + crd }

// ReadersName names the ClusterRole by which every user of a workspace may read its CRDs, and its binding.
func ReadersName(target string) string { return InstallName(target) + ":readers" }
