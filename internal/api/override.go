package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AnnotationOverridden marks a copy to which an override has been applied.
const AnnotationOverridden = Prefix + "overridden"

// ReasonOverride says that an override of the object's Placement cannot be applied to it in a cluster, or that the Placement has
// been deleted. The copy there keeps running as it is, and takes no edits. Correct the override, or give the cluster the label that it needs.
const ReasonOverride = "OverrideFailed"

// Override changes some objects for some clusters.
type Override struct {
	// Clusters matches the labels of SyncTargets. Without it, the override holds in every cluster.
	Clusters metav1.LabelSelector `json:"clusters,omitzero"`
	// Target says which objects to change.
	// +required
	Target OverrideTarget `json:"target"`
	// Patch is a strategic merge patch, or a merge patch for a custom kind. In its strings, ${cluster.name} and
	// ${cluster.labels.KEY} stand for the name and the labels of the SyncTarget.
	// +required
	Patch runtime.RawExtension `json:"patch"`
}

// OverrideTarget picks objects among those that the Placement places, and the ConfigMaps that those name.
type OverrideTarget struct {
	// Kind is that of the objects, such as Deployment.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*$`
	Kind string `json:"kind"`
	// Group is the API group of a custom kind that has the same name as one of Kubernetes' own.
	// +kubebuilder:validation:MaxLength=253
	Group string `json:"group,omitempty"`
	// Name picks one object. Without it, all objects of the kind are changed.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
}
