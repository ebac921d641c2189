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

// Placement says how to choose clusters. The CRD describes each field.
type Placement struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   PlacementSpec   `json:"spec"`
	Status PlacementStatus `json:"status,omitzero"`
}

// PlacementSpec is the user's.
type PlacementSpec struct {
	Mode          string          `json:"mode,omitempty"`
	Clusters      []ClusterGroup  `json:"clusters,omitempty"`
	FailoverAfter metav1.Duration `json:"failoverAfter,omitzero"`
	Fence         bool            `json:"fence,omitempty"`
}

// ClusterGroup is one rank in a Placement's order of preference.
type ClusterGroup struct {
	Selector metav1.LabelSelector `json:"selector"`
	Weight   int                  `json:"weight,omitempty"`
}

// PlacementStatus is written by the first living agent, by name.
type PlacementStatus struct {
	Clusters []PlacementCluster `json:"clusters,omitempty"`
	Waiting  int                `json:"waiting"`
	// Runs and PassedOver sum Clusters up, for kubectl's columns.
	Runs       string `json:"runs,omitempty"`
	PassedOver string `json:"passedOver,omitempty"`
}

// PlacementCluster is what a Placement makes of one cluster.
type PlacementCluster struct {
	Name       string `json:"name"`
	Placed     int    `json:"placed"`
	PassedOver string `json:"passedOver,omitempty"`
}

//go:embed placements.yaml
var placementCRD []byte

// PlacementCRD returns the definition that serves Placements.
func PlacementCRD() *apiextensionsv1.CustomResourceDefinition { return embeddedCRD(placementCRD) }
