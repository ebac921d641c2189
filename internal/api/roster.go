package api

import (
	_ "embed"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Rosters is where they are served.
var Rosters = GroupVersion.WithResource("rosters")

const (
	// SmallFleet is the number of clusters up to which every agent watches all SyncTargets and all mirrors.
	SmallFleet = 8
	// RosterName names the one Roster of a workspace that has more.
	RosterName = "clusters"
	// AnnotationRenewed, on the Roster, is the time at which an agent last found it to be true.
	AnnotationRenewed = Prefix + "renewed"
)

// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Renewed",type=date,JSONPath=`.metadata.annotations.kcp-syncer\.dev/renewed`

// Roster sums up the SyncTargets of a large fleet. Two agents watch the heartbeats and write it, and the others read only this.
type Roster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              RosterSpec `json:"spec"`
}

// RosterSpec lists each cluster once.
type RosterSpec struct {
	// Groups has one group for each list of resources.
	Groups []RosterGroup `json:"groups,omitempty"`
}

// RosterGroup has the clusters that sync the same resources.
type RosterGroup struct {
	// Syncs lists the resources that these clusters can take now.
	Syncs []string `json:"syncs,omitempty"`
	// Clusters are in the order of their names.
	Clusters []Member `json:"clusters"`
}

// Member is all that the agents of other clusters need to know of a SyncTarget.
type Member struct {
	// Name is the name of the SyncTarget.
	Name string `json:"name"`
	// Labels are those of the SyncTarget.
	Labels map[string]string `json:"labels,omitempty"`
	// Switches are those of the SyncTarget and of the cluster's home together.
	Switches Switches `json:"switches,omitzero"`
	// Protocol says what the agent understands.
	Protocol int `json:"protocol,omitempty"`
	// Ready says that the agent syncs at least one resource.
	Ready bool `json:"ready,omitempty"`
	// Starting says that the agent has yet to list all that it watches.
	Starting bool `json:"starting,omitempty"`
	// Stopped says that the agent's last word was that it has stopped.
	Stopped bool `json:"stopped,omitempty"`
	// TakesPart says that a Placement may choose the cluster.
	TakesPart bool `json:"takesPart,omitempty"`
	// Joined is when onboard made the SyncTarget, for as long as the agent has yet to get ready there.
	Joined metav1.Time `json:"joined,omitzero"`
	// Syncs is stored in the group.
	Syncs []string `json:"-"`
	// Keeps lists the Namespaces that the cluster keeps although their labels name another cluster.
	Keeps []string `json:"keeps,omitempty"`
	// Room is what no Pod has requested yet.
	Room corev1.ResourceList `json:"room,omitempty"`
	// RestoreFound is when the agent last found that kcp had been restored.
	RestoreFound metav1.Time `json:"restoreFound,omitzero"`
	// RestorePending says that the cluster may still run what kcp has forgotten in that restore.
	RestorePending bool `json:"restorePending,omitempty"`
	// Heartbeat is the last one of a silent cluster. Of any other, it is only recent enough to tell whether the agent has reported
	// since kcp was last restored.
	Heartbeat metav1.Time `json:"heartbeat,omitzero"`
	// SilentSeconds is set once two heartbeats in a row have been missed. It is the silence that had been measured by then.
	SilentSeconds *int `json:"silentSeconds,omitempty"`
}

// Member returns what the SyncTarget shows. Whether its cluster is silent is for the caller to say.
func (t *SyncTarget) Member() Member {
	status := t.Status
	m := Member{
		Name: t.Name, Labels: t.Labels, Switches: t.SwitchesWith(status.Home), Protocol: status.Protocol, Room: status.Room,
		Starting: status.ReadyReason() == ReasonStarting, Stopped: status.Stopped(), Heartbeat: status.LastHeartbeatTime,
		RestoreFound: metav1.NewTime(t.RestoreFound()), RestorePending: t.RestorePending(),
	}
	if t.FromHome().Home != "" && (m.Starting || m.Heartbeat.IsZero()) {
		m.Joined = t.CreationTimestamp
	}
	if p := status.Placement; p != nil {
		m.TakesPart, m.Syncs, m.Keeps = p.TakesPart, p.Syncs, p.Keeps
	}
	m.Ready = meta.IsStatusConditionTrue(status.Conditions, ConditionReady) || len(m.Syncs) > 0 // One resource that fails leaves the others.
	return m
}

// LastRestore returns when any agent last found that kcp had been restored, or the zero time.
func LastRestore(fleet []Member) (latest time.Time) {
	for _, m := range fleet {
		if m.RestoreFound.After(latest) {
			latest = m.RestoreFound.Time
		}
	}
	return latest
}

//go:embed kcp-syncer.dev_rosters.yaml
var rosterCRD []byte

// RosterCRD returns the definition that serves the Roster. An agent installs it when the fleet first grows large.
func RosterCRD() *apiextensionsv1.CustomResourceDefinition { return embeddedCRD(rosterCRD) }
