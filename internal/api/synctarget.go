package api

import (
	_ "embed"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// Where SyncTargets are served.
var (
	GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}
	SyncTargets  = GroupVersion.WithResource("synctargets")
)

// SyncTargetKind is the kind of a SyncTarget.
const SyncTargetKind = "SyncTarget"

// HeartbeatInterval is the longest time between two writes of a running agent's status.
const HeartbeatInterval = 30 * time.Second

// The conditions of a SyncTarget. The comment on each is its text in the manual, so it names every reason.
const (
	// ConditionReady says that every resource syncs. It is true with the reason Syncing, or Paused if the SyncTarget is paused.
	// It is false with Starting while the agent lists what it watches, NotSyncing if the agent cannot read something, and
	// Stopped if the agent was stopped and no standby took over. An agent that crashes leaves the condition as it was, and only
	// the age of the heartbeat shows that. Each entry of status.resources has this condition too. There, the reason
	// ServerSideApplyOnly says that a strategic merge patch of a list needs the gateway. In a home, the condition is false with
	// NoAgent while the agent does not report there, and one workspace's fault leaves it true.
	ConditionReady = "Ready"
	// ConditionOrphansHeld is true, with the reason BrakeHolds, if more copies than --orphan-limit have lost their originals.
	// The agent keeps them until the operator decides. It is false with InGrace while fewer such copies wait for --orphan-grace,
	// and with NoOrphans if there are none.
	ConditionOrphansHeld = "OrphansHeld"
	// ConditionDrained is present while the SyncTarget is draining or removing. It is true, with the reason Drained, once everything has left
	// the cluster. It is false with Draining while objects are leaving, Pinned if some cannot move, and MissingRights if the agent
	// may not list all that could be left. In a home, it covers all of the cluster's workspaces.
	ConditionDrained = "Drained"
	// ConditionWebhooks says whether kcp can call webhooks in the cluster. It is true with the reason Serving. It is false with
	// NoTunnel if the agent is not connected to the gateway, or with Stopped. It is absent unless a gateway passes calls on.
	ConditionWebhooks = "Webhooks"
	// ConditionNameServer says whether the name server answers for the workspace, and is absent until a name server has had a Pod. It is true
	// with the reason Answering, or Moving while the workspace still uses the CoreDNS of an earlier release. It is false with
	// Starting while new workloads wait for the name server, NeverAnswered if Pods use the cluster's DNS instead, and Down if
	// Pods use the name server and it has no ready replica.
	ConditionNameServer = "NameServer"
	// ConditionPlacement is false, with the reason SomeNamespaces, if the agent runs with --namespaces. Such an agent cannot see
	// the other clusters, so no Placement chooses its cluster. Otherwise the condition is absent.
	ConditionPlacement = "Placement"
	// ConditionPermitted is false, with the reason MissingRights, while the agent lacks a right that it needs, and absent otherwise.
	// The message names the right. Run syncer register NAME --upgrade to grant it.
	ConditionPermitted = "Permitted"
)

// Reasons of conditions that are false, by which the commands go.
const (
	// ReasonStarting says that the agent has yet to list all that it watches.
	ReasonStarting = "Starting"
	// ReasonStopped says that the agent was stopped, and that no standby took over.
	ReasonStopped = "Stopped"
	// ReasonPinned says that a drain leaves some things where they are.
	ReasonPinned = "Pinned"
	// ReasonMissingRights says that only the lack of a right stands in the way.
	ReasonMissingRights = "MissingRights"
)

// UpgradeCommand gives an agent the rights that this release asks for.
func UpgradeCommand(target string) string { return "syncer register " + target + " --upgrade" }

// GrantRights words the remedy for ReasonMissingRights.
func GrantRights(target string) string {
	return "Run " + UpgradeCommand(target) + "; syncer check lists the rules."
}

// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Heartbeat",type=date,JSONPath=`.status.lastHeartbeatTime`
// +kubebuilder:printcolumn:name="Failing",type=integer,JSONPath=`.status.failing`
// +kubebuilder:printcolumn:name="Unschedulable",type=boolean,JSONPath=`.spec.unschedulable`
// +kubebuilder:printcolumn:name="Paused",type=boolean,JSONPath=`.spec.paused`
// +kubebuilder:printcolumn:name="Draining",type=boolean,JSONPath=`.spec.draining`
// +kubebuilder:printcolumn:name="Drained",type=string,JSONPath=`.status.conditions[?(@.type=="Drained")].status`
// +kubebuilder:printcolumn:name="Kubernetes",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Agent",type=string,JSONPath=`.status.agentVersion`,priority=1
// +kubebuilder:printcolumn:name="CPU",type=string,JSONPath=`.status.allocatable.cpu`,priority=1
// +kubebuilder:printcolumn:name="Memory",type=string,JSONPath=`.status.allocatable.memory`,priority=1
// +kubebuilder:printcolumn:name="Free CPU",type=string,JSONPath=`.status.room.cpu`,priority=1
// +kubebuilder:printcolumn:name="Free Memory",type=string,JSONPath=`.status.room.memory`,priority=1
// +kubebuilder:printcolumn:name="Workspaces",type=integer,JSONPath=`.status.workspaces.total`,priority=1
// +kubebuilder:printcolumn:name="Default",type=boolean,JSONPath=`.spec.default`,priority=1
// +kubebuilder:printcolumn:name="Origin",type=string,JSONPath=`.status.origin`,priority=1

// SyncTarget is a cluster on which this workspace can place workloads, with the label kcp-syncer.dev/target.
type SyncTarget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   SyncTargetSpec   `json:"spec"`
	Status SyncTargetStatus `json:"status,omitzero"`
}

// SyncTargetSpec holds the switches, and in a home also the workspaces for which they hold.
type SyncTargetSpec struct {
	Switches `json:",inline"`
	// Workspaces is set only in the cluster's home. It says in which workspaces onboard registers the cluster.
	Workspaces *Workspaces `json:"workspaces,omitempty"`
}

// Switches are what a workspace, or the cluster's home, tells the agent to do.
type Switches struct {
	// Default makes the agent place Namespaces that have no target label on this cluster.
	Default bool `json:"default,omitempty"`
	// Unschedulable keeps new workloads off the cluster. What already runs there keeps running.
	Unschedulable bool `json:"unschedulable,omitempty"`
	// Paused stops the agent from changing workloads in the cluster. It still renews tokens and reports status.
	Paused bool `json:"paused,omitempty"`
	// Draining moves what Placements have placed here to other clusters. Everything else is pinned and keeps running.
	Draining bool `json:"draining,omitempty"`
	// Removing stops everything in the cluster at once, whether or not it can move. Claims are retained. The unregister command sets it.
	Removing bool `json:"removing,omitempty"`
	// Grows says that the cluster adds nodes for Pods that are pending. It takes a Job or Pod for which no cluster has room now.
	Grows bool `json:"grows,omitempty"`
}

// TakesNew reports whether the cluster takes workloads that it does not run yet.
func (s Switches) TakesNew() bool { return !s.Unschedulable && !s.Draining && !s.Removing }

// Each returns all switches, in a fixed order.
func (s *Switches) Each() []*bool {
	return []*bool{&s.Default, &s.Unschedulable, &s.Paused, &s.Draining, &s.Removing, &s.Grows}
}

// SyncTargetStatus is the agent's report on itself and its cluster.
type SyncTargetStatus struct {
	// ClusterID is the UID of the cluster's kube-system Namespace. An agent in another cluster refuses to serve this SyncTarget.
	ClusterID string `json:"clusterID,omitempty"`
	// Origin is the value of the label kcp-syncer.dev/origin on this workspace's objects in the cluster.
	Origin string `json:"origin,omitempty"`
	// LastHeartbeatTime is when the agent last wrote this status. A running agent does so every 30 seconds.
	LastHeartbeatTime metav1.Time `json:"lastHeartbeatTime,omitzero"`
	// AgentVersion is the release of the agent.
	AgentVersion string `json:"agentVersion,omitempty"`
	// Protocol is a number that says what the agent understands. A feature that needs several agents is used only between those
	// that have it. From 1 on, an agent accepts a move before the old cluster stops anything. From 2 on, it reads ClusterReports.
	Protocol int `json:"protocol,omitempty"`
	// KubernetesVersion is the version of the cluster's API server.
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// Capacity is the sum of the capacities of the cluster's nodes.
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// Allocatable is the sum of what the cluster's nodes can give to Pods.
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	// Room is what no Pod has requested yet, summed over the nodes that take Pods.
	Room corev1.ResourceList `json:"room,omitempty"`
	// Quota is the operator's budget for all of the workspace's namespaces in this cluster, and how much of it is used.
	Quota *corev1.ResourceQuotaStatus `json:"quota,omitempty"`
	// Placement is what the agents of other clusters must know about this one.
	Placement *TargetPlacement `json:"placement,omitempty"`
	// Pending lists what the agent would do to its copies if the pause after a restore of kcp ended now.
	Pending *PendingList `json:"pending,omitempty"`
	// Home holds the switches that the agent has read in its home. They count besides those in the spec.
	Home *Switches `json:"home,omitempty"`
	// Workspaces is set only in the cluster's home, where it counts the workspaces that have the cluster.
	Workspaces *WorkspaceCounts `json:"workspaces,omitempty"`
	// Conditions describe the state of the agent and its features.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Resources lists the resources that the agent was asked to sync, each with a condition of its own.
	Resources []ResourceStatus `json:"resources,omitempty"`
	// Failing is the number of objects that are not in sync.
	Failing int `json:"failing"`
	// Failures lists the first 100 objects that are not in sync. Each of them has a Warning Event too. In a home, it lists workspaces.
	Failures []Failure `json:"failures,omitempty"`
}

// TargetPlacement is what the agents of other clusters must know about this one.
type TargetPlacement struct {
	// TakesPart says that a Placement may choose the cluster. It is false if the agent serves only some namespaces.
	TakesPart bool `json:"takesPart"`
	// Syncs lists the resources that the cluster can take now.
	Syncs []string `json:"syncs,omitempty"`
	// Keeps lists the Namespaces that the cluster keeps although their labels name another cluster.
	Keeps []string `json:"keeps,omitempty"`
	// Pinned lists the first 100 Namespaces and objects that cannot leave the cluster, and why.
	Pinned []Failure `json:"pinned,omitempty"`
	// Drain says what a drain would do if it began now. Only an agent that has the workspace from a home reports it.
	Drain *DrainForecast `json:"drain,omitempty"`
}

// DrainForecast sorts the Namespaces and objects that run in a cluster by what a drain would do to them.
type DrainForecast struct {
	// Moves is the number of those that would move to another cluster.
	Moves int `json:"moves"`
	// Stays is the number of those that would be pinned.
	Stays int `json:"stays"`
	// Moving lists the first 20 that would move.
	Moving []Failure `json:"moving,omitempty"`
	// Staying lists the first 20 that would be pinned, and why.
	Staying []Failure `json:"staying,omitempty"`
}

// DeadAfter is the silence in which two heartbeats in a row have been missed.
const DeadAfter = 3 * HeartbeatInterval

// Alive reports whether the heartbeat is recent: no more than two in a row have been missed.
func (s SyncTargetStatus) Alive(now time.Time) bool {
	return now.Sub(s.LastHeartbeatTime.Time) < DeadAfter
}

// Stopped reports whether the agent's last word was that it has stopped.
func (s SyncTargetStatus) Stopped() bool { return s.ReadyReason() == ReasonStopped }

// ReadyReason returns that of the condition Ready, or nothing before the first report.
func (s SyncTargetStatus) ReadyReason() string {
	if ready := meta.FindStatusCondition(s.Conditions, ConditionReady); ready != nil {
		return ready.Reason
	}
	return ""
}

// ResourceStatus is the state of one resource that the agent syncs.
type ResourceStatus struct {
	// Name is the resource with its group, such as deployments.apps.
	Name string `json:"name"`
	// Version is the API version in which the agent syncs the resource.
	Version string `json:"version,omitempty"`
	// Conditions holds the condition Ready, which says whether the resource syncs.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions"`
}

// Failure names an object that has a problem, and the cause.
type Failure struct {
	// Resource is the object's resource with its group, such as deployments.apps.
	Resource string `json:"resource"`
	// Namespace is the object's namespace in the workspace.
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name"`
	// Reason is the cause in one word.
	Reason string `json:"reason"`
	// Message is the cause in sentences, with the remedy if there is one.
	Message string `json:"message"`
}

//go:embed kcp-syncer.dev_synctargets.yaml
var syncTargetCRD []byte

// SyncTargetCRD returns the definition that serves SyncTargets.
func SyncTargetCRD() *apiextensionsv1.CustomResourceDefinition { return embeddedCRD(syncTargetCRD) }

func embeddedCRD(text []byte) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.UnmarshalStrict(text, crd); err != nil {
		panic("an embedded CRD is malformed: " + err.Error())
	}
	return crd
}
