package api

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workspaces says which workspaces get a cluster, and what they get.
type Workspaces struct {
	// Under is the path of a workspace, such as root:teams. The workspaces below it get the cluster, at any depth.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Under string `json:"under"`
	// Selector is a label selector, such as tier=gold, for the Workspaces directly below Under. What lies within one of those follows it.
	Selector string `json:"selector,omitempty"`
	// Export names the APIExport, such as root:platform:workloads, that onboard keeps up to date and binds in each workspace. Without
	// it, each workspace gets CRDs of its own.
	Export string `json:"export,omitempty"`
	// LeaveOut lists the resources that each workspace gets as CRDs although there is an export.
	LeaveOut []string `json:"leaveOut,omitempty"`
	// Rights holds the agent's settings from which onboard works out its rights in each workspace.
	Rights Rights `json:"rights,omitzero"`
	// Gateway is the gateway that the agent dials. With it, the agent also gets the rights that webhooks need.
	Gateway *Gateway `json:"gateway,omitempty"`
	// ResumeAfterRestore ends the pause in each workspace whose agent had found a restore of kcp by this time.
	ResumeAfterRestore metav1.Time `json:"resumeAfterRestore,omitzero"`
}

// Rights are lists of resources, each written as PLURAL.GROUP. A list that is absent follows the defaults of onboard's release.
type Rights struct {
	// Resources are those that the agent syncs.
	Resources []string `json:"resources,omitzero"`
	// Kinds are synced besides those. This list has no default.
	Kinds []string `json:"kinds,omitempty"`
	// Mirror are those that the agent mirrors.
	Mirror []string `json:"mirror,omitzero"`
	// ServeOnly are those whose APIs the agent only publishes.
	ServeOnly []string `json:"serveOnly,omitzero"`
	// Show are the cluster-scoped ones that the agent shows.
	Show []string `json:"show,omitzero"`
}

// Gateway says how to reach one.
type Gateway struct {
	// URL is the gateway's address, without a workspace.
	// +required
	URL string `json:"url"`
	// CA verifies the gateway, and is in PEM. Without it, the system's roots do.
	CA string `json:"ca,omitempty"`
}

// WorkspaceCounts adds up the workspaces of a cluster.
type WorkspaceCounts struct {
	// Total is the number of workspaces that are selected for the cluster, or that still have it.
	Total int `json:"total"`
	// Ready is the number of those in which the agent syncs.
	Ready int `json:"ready"`
	// Others is the number of further workspaces that the agent serves. The home's switches do not hold in those.
	Others int `json:"others,omitempty"`
}

// Keys that are written in a home, and on what comes from one.
const (
	// AnnotationFromHome marks what comes from a home. On a SyncTarget it holds a FromHome. On a Placement, and on a
	// workspace's Secret in the cluster, it holds the home's logical cluster.
	AnnotationFromHome = Prefix + "from-home"
	// AnnotationPath and AnnotationUnder, on a workspace's Secret in the home, say where onboard found the workspace.
	AnnotationPath  = Prefix + "path"
	AnnotationUnder = Prefix + "under"
	// AnnotationDeleted, on a workspace's Secret, has the agent remove the workspace from the cluster. onboard writes the time.
	AnnotationDeleted = Prefix + "deleted"
	// AnnotationUnselected, on a workspace's Secret in the home, has the agent drain the workspace.
	AnnotationUnselected = Prefix + "unselected"
	// AnnotationTakenOver, on the copy of a home's Placement, says that the workspace had a cluster before it had the home's.
	AnnotationTakenOver = Prefix + "taken-over"
	// AnnotationUnregistering, on a home's SyncTarget, keeps onboard and the agent from putting back what unregister removes.
	AnnotationUnregistering = Prefix + "unregistering"
	// LabelReport marks the ConfigMaps that an agent writes in its home.
	LabelReport = Prefix + "report"
	// AnnotationReport, on the ConfigMap HeartbeatName, holds a part of a SyncTargetStatus. On an offer, it holds the offer's digest.
	AnnotationReport = Prefix + "report"
)

// The reasons for which a home's SyncTarget lists a workspace among its failures, where the workspace itself cannot show them.
const (
	// ReasonCannotRegister, in a home's status, says that onboard cannot do its work in a workspace. The message has kcp's answer.
	ReasonCannotRegister = "CannotRegister"
	// ReasonAbsent, in a home's status, says that kcp no longer shows a workspace, whose deletion onboard has not seen. The
	// message says how to remove its workloads.
	ReasonAbsent = "Absent"
)

// Names in a home.
const (
	// HeartbeatName names the ConfigMap by which an agent shows that it runs, and in which cluster.
	HeartbeatName = "agent"
	// OnboardName names the Lease of onboard, and the Namespace that has it.
	OnboardName = ReservedPrefix + "onboard"
)

// OfferName names the ConfigMap in which an agent offers a resource for the export. It takes the name of the resource's CRD.
func OfferName(crd string) string { return "api-" + crd }

// HomeName names the Secret in the cluster that has the agent's credential for its home.
func HomeName(target string) string { return ReservedPrefix + "home-" + target }

// FromHome records what onboard has written on a workspace's SyncTarget, so that it takes back that and nothing else.
type FromHome struct {
	// Home is the name of the home's logical cluster.
	Home string `json:"home"`
	// Switches are those that onboard has turned on, and Labels the keys that it has set.
	Switches Switches `json:"switches,omitzero"`
	Labels   []string `json:"labels,omitempty"`
	// Unselected says that the workspace is no longer selected for the cluster.
	Unselected bool `json:"unselected,omitempty"`
	// TakenOver says that the SyncTarget was there before onboard.
	TakenOver bool `json:"takenOver,omitempty"`
}

// FromHome returns the zero value unless onboard keeps the SyncTarget.
func (t *SyncTarget) FromHome() (record FromHome) {
	_ = json.Unmarshal([]byte(t.Annotations[AnnotationFromHome]), &record) // onboard writes a garbled record anew.
	return record
}

func (f FromHome) String() string {
	text, _ := json.Marshal(f) // It has only plain fields.
	return string(text)
}

// SwitchesWith returns the switches that count, given those of the home, which may be nil. A workspace can add to the home's,
// but its own pause does not hold up a removal that the home has ordered.
func (t *SyncTarget) SwitchesWith(home *Switches) Switches {
	all := t.Spec.Switches
	if home == nil {
		return all
	}
	if home.Removing && !t.RestorePending() {
		all.Paused = false
	}
	ordered := home.Each()
	for i, on := range all.Each() {
		*on = *on || *ordered[i]
	}
	return all
}

// Unregistering reports whether unregister is taking the cluster of a home's SyncTarget out of its workspaces.
func (t *SyncTarget) Unregistering() bool { return t.Annotations[AnnotationUnregistering] != "" }
