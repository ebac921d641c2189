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

// Condition types.
const (
	// ConditionReady says that a resource syncs, or on the SyncTarget that all of them do.
	ConditionReady = "Ready"
	// ConditionOrphansHeld says that copies without an original are kept until the operator decides.
	ConditionOrphansHeld = "OrphansHeld"
	// ConditionDrained, on a SyncTarget that is draining, says that all has left the cluster.
	ConditionDrained = "Drained"
	// ConditionWebhooks says that kcp can call webhooks in the cluster. It is absent unless a gateway passes calls on.
	ConditionWebhooks = "Webhooks"
	// ConditionNameServer says that the workspace's name server answers. It is absent unless one is installed.
	ConditionNameServer = "NameServer"
	// ConditionPlacement is false for an agent whose settings keep it from seeing the other clusters, and absent otherwise.
	ConditionPlacement = "Placement"
	// ConditionPermitted is false while a feature is off for the lack of a right, and absent otherwise.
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

// SyncTarget stands for one cluster in one workspace.
type SyncTarget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   SyncTargetSpec   `json:"spec"`
	Status SyncTargetStatus `json:"status,omitzero"`
}

// SyncTargetSpec is the workspace's say in what the agent does.
type SyncTargetSpec struct {
	Default       bool `json:"default,omitempty"`
	Unschedulable bool `json:"unschedulable,omitempty"`
	Paused        bool `json:"paused,omitempty"`
	Draining      bool `json:"draining,omitempty"`
	Removing      bool `json:"removing,omitempty"`
}

// Moving reports whether the cluster is being drained, and not removed. What cannot move then keeps running.
func (s SyncTargetSpec) Moving() bool { return s.Draining && !s.Removing }

// SyncTargetStatus is the agent's report. The CRD describes each field.
type SyncTargetStatus struct {
	ClusterID         string      `json:"clusterID,omitempty"`
	Origin            string      `json:"origin,omitempty"`
	LastHeartbeatTime metav1.Time `json:"lastHeartbeatTime,omitzero"`
	// NameServerPort is the workspace's on the shared name server, for a register that cannot see the cluster.
	NameServerPort    int                         `json:"nameServerPort,omitempty"`
	AgentVersion      string                      `json:"agentVersion,omitempty"`
	KubernetesVersion string                      `json:"kubernetesVersion,omitempty"`
	Capacity          corev1.ResourceList         `json:"capacity,omitempty"`
	Allocatable       corev1.ResourceList         `json:"allocatable,omitempty"`
	Room              corev1.ResourceList         `json:"room,omitempty"`
	Quota             *corev1.ResourceQuotaStatus `json:"quota,omitempty"`
	Placement         *TargetPlacement            `json:"placement,omitempty"`
	Pending           *PendingList                `json:"pending,omitempty"`
	Conditions        []metav1.Condition          `json:"conditions,omitempty"`
	Resources         []ResourceStatus            `json:"resources,omitempty"`
	Failing           int                         `json:"failing"`
	Failures          []Failure                   `json:"failures,omitempty"`
}

// TargetPlacement is what the other agents must know of this one. An agent that does not know LabelPlacement has none.
type TargetPlacement struct {
	TakesPart bool      `json:"takesPart"`
	Syncs     []string  `json:"syncs,omitempty"`
	Keeps     []string  `json:"keeps,omitempty"`
	Pinned    []Failure `json:"pinned,omitempty"`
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

// ResourceStatus is the state of one resource.
type ResourceStatus struct {
	Name       string             `json:"name"`
	Version    string             `json:"version,omitempty"`
	Conditions []metav1.Condition `json:"conditions"`
}

// Failure is an object that is not in sync, and why.
type Failure struct {
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Reason    string `json:"reason"`
	Message   string `json:"message"`
}

//go:embed synctargets.yaml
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
