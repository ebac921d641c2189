package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// AnnotationRollout, on a unit whose Placement has stages, says how far its edits may go.
	AnnotationRollout = Prefix + "rollout"
	// AnnotationRevision, on a copy in such a unit, is a digest of the original's content from which it was made.
	AnnotationRevision = Prefix + "revision"
	// AnnotationCondemned, on such a copy, holds the UID of its original once that has been deleted. The copy goes when its stage comes.
	AnnotationCondemned = Prefix + "condemned"
	// LabelStageReporter, on a ClusterReport about a rollout, names the cluster that has written it.
	LabelStageReporter = Prefix + "stage-reporter"
)

// ReasonRolloutHalted says that an edit has failed in a cluster, and so does not reach the later stages. Undo the edit, or correct it.
const ReasonRolloutHalted = "RolloutHalted"

// Rollout is the order in which clusters get an edit.
type Rollout struct {
	// Stages are in their order. A cluster belongs to the first that selects it, and those that none selects come last.
	// +kubebuilder:validation:MaxItems=16
	Stages []Stage `json:"stages,omitempty"`
}

// Stage is some clusters that get an edit together.
type Stage struct {
	// Selector matches the labels of SyncTargets.
	// +required
	Selector metav1.LabelSelector `json:"selector"`
	// Soak is how long each of these clusters must be healthy with an edit before the next stage gets it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s))+$`
	Soak metav1.Duration `json:"soak,omitzero"`
}

// UnitRollout says how far the edits of a Namespace or an object have come.
type UnitRollout struct {
	// Unit is its namespace, resource and name.
	Unit string `json:"unit"`
	// Stage is the latest that has the edits. The first is 1.
	Stage int `json:"stage"`
	// Halted says that the edits have failed, and go no further.
	Halted bool `json:"halted,omitempty"`
	// Message says what the next stage waits for, or what has failed.
	Message string `json:"message,omitempty"`
}

// The values of ClusterReportSpec.Outcome.
const (
	OutcomePending = "Pending"
	OutcomePassed  = "Passed"
	OutcomeFailed  = "Failed"
)
