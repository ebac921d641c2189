package api

import (
	_ "embed"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Placements is where they are served.
var Placements = GroupVersion.WithResource("placements")

// The values of PlacementSpec.Mode.
const (
	ModeOne   = "One"
	ModeEach  = "Each"
	ModeSplit = "Split"
)

// OverlapNever is the value of PlacementSpec.Overlap that makes every move stop first.
const OverlapNever = "Never"

// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Failover",type=string,JSONPath=`.spec.failoverAfter`
// +kubebuilder:printcolumn:name="Runs",type=string,JSONPath=`.status.runs`
// +kubebuilder:printcolumn:name="Waiting",type=integer,JSONPath=`.status.waiting`
// +kubebuilder:printcolumn:name="Passed Over",type=string,JSONPath=`.status.passedOver`
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.status.rollout`
// +kubebuilder:printcolumn:name="Default",type=boolean,JSONPath=`.spec.default`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must fit in a label, which takes 63 characters"

// Placement chooses clusters for the Namespaces and objects that name it in the label kcp-syncer.dev/placement.
type Placement struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	// +kubebuilder:default={}
	Spec   PlacementSpec   `json:"spec"`
	Status PlacementStatus `json:"status,omitzero"`
}

// PlacementSpec says which clusters may be chosen, and how many.
// +kubebuilder:validation:XValidation:rule="!has(self.fence) || !self.fence || has(self.failoverAfter)",message="fence needs failoverAfter"
type PlacementSpec struct {
	// Mode says where a workload runs. One chooses a single cluster, Each runs a full copy in every matching cluster,
	// and Split divides the replicas between the matching clusters.
	// +kubebuilder:validation:Enum=One;Each;Split
	// +kubebuilder:default=One
	Mode string `json:"mode,omitempty"`
	// Clusters lists groups of clusters in order of preference. An empty list matches every SyncTarget.
	// +kubebuilder:validation:MaxItems=32
	Clusters []ClusterGroup `json:"clusters,omitempty"`
	// FailoverAfter is how long a cluster may be silent before other clusters take over its work. It must be at least 2m.
	// Without it, nothing fails over.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(h|m|s))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('2m')",message="must be at least 2m"
	FailoverAfter metav1.Duration `json:"failoverAfter,omitzero"`
	// Fence makes an agent that has lost contact with kcp stop the workloads that would fail over, before failoverAfter
	// has passed. It needs failoverAfter.
	Fence bool `json:"fence,omitempty"`
	// Default makes the agents label each Namespace that has no label for this Placement. A default cluster comes before it. Of
	// several such Placements, the workspace's own come before those from a home, and then the first by name counts.
	Default bool `json:"default,omitempty"`
	// Overlap says whether a move may run a workload in two clusters for a while. Auto, which is the default, allows that for
	// Deployments that surge in a rolling update and have no claim. Never stops the old copy first. So does a fence.
	// +kubebuilder:validation:Enum=Auto;Never
	Overlap string `json:"overlap,omitempty"`
	// Rollout makes edits reach the chosen clusters in stages.
	Rollout Rollout `json:"rollout,omitzero"`
	// Overrides change objects for some clusters. They apply in their order.
	// +kubebuilder:validation:MaxItems=64
	Overrides []Override `json:"overrides,omitempty"`
}

// ClusterGroup is one rank in a Placement's order of preference.
type ClusterGroup struct {
	// Selector matches the labels of SyncTargets.
	// +required
	Selector metav1.LabelSelector `json:"selector"`
	// Weight is the share of the replicas that each matching cluster gets in the mode Split.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +kubebuilder:default=1
	Weight int `json:"weight,omitempty"`
}

// PlacementStatus shows what the Placement has chosen. Of the living agents, the one whose name sorts first writes it.
type PlacementStatus struct {
	// Clusters has an entry for each cluster.
	Clusters []PlacementCluster `json:"clusters,omitempty"`
	// Waiting is the number of Namespaces and objects that have no cluster yet.
	Waiting int `json:"waiting"`
	// Runs sums up in one line how much is placed on each cluster, for kubectl's column.
	Runs string `json:"runs,omitempty"`
	// PassedOver sums up in one line which clusters get nothing new, for kubectl's column.
	PassedOver string `json:"passedOver,omitempty"`
	// Rollouts lists the first 100 Namespaces and objects whose edits have yet to reach the last stage, the halted ones first.
	Rollouts []UnitRollout `json:"rollouts,omitempty"`
	// Rollout sums those up in one line, for kubectl's column.
	Rollout string `json:"rollout,omitempty"`
}

// PlacementCluster is the state of one cluster under a Placement.
type PlacementCluster struct {
	// Name is the name of the SyncTarget.
	Name string `json:"name"`
	// Placed is the number of Namespaces and objects that are placed on the cluster.
	Placed int `json:"placed"`
	// PassedOver says why the cluster gets nothing new. It is empty if the cluster can be chosen.
	PassedOver string `json:"passedOver,omitempty"`
}

//go:embed kcp-syncer.dev_placements.yaml
var placementCRD []byte

// PlacementCRD returns the definition that serves Placements.
func PlacementCRD() *apiextensionsv1.CustomResourceDefinition { return embeddedCRD(placementCRD) }
