// Package status tells, from a workspace alone, how its clusters are and which of its objects do not run
// where they should. Read fetches a snapshot, a pure function judges it, and a Report prints itself.
package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// Report is the state of one workspace. Its JSON is the output of `syncer status -o json`.
type Report struct {
	// Namespace is the only one that the report covers, if any. Clusters is nil for a user who may not read them.
	Namespace  string      `json:"namespace,omitempty"`
	Clusters   []Cluster   `json:"clusters"`
	Placements []Placement `json:"placements"`
	// Pinned has the Namespaces and objects that cannot leave a cluster, and Waiting those for which none is chosen.
	Pinned  []Problem `json:"pinned"`
	Waiting []Problem `json:"waiting"`
	// Moves has the Namespaces and objects that are on their way out of a cluster. Its Reason is the phase.
	Moves []Problem `json:"moves"`
	// Rollouts has the Namespaces and objects whose edits have yet to reach the last stage. Its Reason is InProgress or Halted.
	Rollouts []Problem `json:"rollouts"`
	// Pending has what the agents that have paused after a restore of kcp would do. Its Reason is the action.
	Pending []Problem `json:"pending"`
	// Running has each workload once for each cluster that holds it.
	Running   []Object  `json:"running"`
	NotInSync []Problem `json:"notInSync"`
	// UnknownTarget objects are labelled for a cluster that has no SyncTarget.
	UnknownTarget []Object `json:"unknownTarget"`
	// Unplaced objects have no label, and nor has their Namespace. KeptUpstream ones have an empty label.
	Unplaced     []Object `json:"unplaced"`
	KeptUpstream []Object `json:"keptUpstream"`
	// Unread says what could not be listed, and so is missing from the report.
	Unread []string `json:"unread"`
}

// Cluster is the state of one SyncTarget.
type Cluster struct {
	Name string `json:"name"`
	// Ready is false of a stale cluster, whatever its agent wrote last.
	Ready             bool         `json:"ready"`
	Stale             bool         `json:"stale"`
	Stopped           bool         `json:"stopped"`
	LastHeartbeatTime metav1.Time  `json:"lastHeartbeatTime,omitzero"`
	KubernetesVersion string       `json:"kubernetesVersion,omitempty"`
	AgentVersion      string       `json:"agentVersion,omitempty"`
	Spec              api.Switches `json:"spec"`
	// Restored says that its agent has found kcp restored from a backup, and has yet to finish dealing with that.
	Restored  bool `json:"restored"`
	Placed    int  `json:"placed"`
	NotInSync int  `json:"notInSync"`
	// Webhooks says how many kcp can call in the cluster, and by which gateway.
	Webhooks string   `json:"webhooks,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Object names an upstream object, and the cluster that it concerns.
type Object struct {
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Target    string `json:"target,omitempty"`
}

// Problem is an object that is not in sync, and why.
type Problem struct {
	Object
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// FromEvent says that the source is an Event, which stays for a while after its cause has gone.
	FromEvent bool `json:"fromEvent,omitempty"`
}

func (o Object) compare(other Object) int {
	return cmp.Or(cmp.Compare(o.Namespace, other.Namespace), cmp.Compare(o.Resource, other.Resource), cmp.Compare(o.Name, other.Name))
}

func (s *snapshot) judge(now time.Time) Report {
	r := Report{
		Clusters: []Cluster{}, NotInSync: []Problem{}, UnknownTarget: []Object{}, Unplaced: []Object{}, KeptUpstream: []Object{},
		Namespace: s.namespace, Running: []Object{}, Unread: append([]string{}, s.unread...),
	}
	slices.SortFunc(s.workloads, func(a, b workload) int { return a.compare(b.Object) })
	for _, w := range s.workloads {
		for _, holder := range w.holders {
			r.Running = append(r.Running, Object{Resource: w.Resource, Namespace: w.Namespace, Name: w.Name, Target: holder})
		}
		switch {
		case w.labelled && w.Target == "" && len(w.holders) > 0: // a mirror, or made from one
		case !w.labelled && w.follows, w.placement != "":
		case !w.labelled:
			r.Unplaced = append(r.Unplaced, w.Object)
		case w.Target == "":
			r.KeptUpstream = append(r.KeptUpstream, w.Object)
		case !s.blind && !slices.ContainsFunc(s.targets, func(t api.SyncTarget) bool { return t.Name == w.Target }):
			r.UnknownTarget = append(r.UnknownTarget, w.Object)
		}
	}
	for _, target := range s.targets {
		cluster, problems := s.judgeTarget(target, now)
		r.Clusters, r.NotInSync = append(r.Clusters, cluster), append(r.NotInSync, problems...)
	}
	r.Placements, r.Pinned, r.Waiting = s.judgePlacements(now), s.pinned(), s.waiting(now)
	r.Moves, r.Pending = s.moves.unfinished(r.Pinned), s.pending()
	r.Rollouts = append([]Problem{}, s.rollouts...)
	slices.SortFunc(r.Rollouts, func(a, b Problem) int { return a.compare(b.Object) })
	if s.blind {
		r.Clusters, r.NotInSync = nil, append(r.NotInSync, s.warned...)
	}
	r.NotInSync = slices.DeleteFunc(r.NotInSync, func(p Problem) bool { return s.namespace != "" && p.Namespace != s.namespace })
	slices.SortStableFunc(r.NotInSync, func(a, b Problem) int { return a.compare(b.Object) })
	return r
}

// clusterOf says what a SyncTarget alone shows.
func clusterOf(target api.SyncTarget, now time.Time) Cluster {
	status := target.Status
	c := Cluster{
		Name: target.Name, Stale: !status.Alive(now), Stopped: status.Stopped(), LastHeartbeatTime: status.LastHeartbeatTime, Spec: target.SwitchesWith(status.Home),
		KubernetesVersion: status.KubernetesVersion, AgentVersion: status.AgentVersion, Warnings: warnings(status), Restored: target.RestorePending(),
	}
	c.Ready = !c.Stale && meta.IsStatusConditionTrue(status.Conditions, api.ConditionReady)
	if c.Spec.Draining && meta.FindStatusCondition(status.Conditions, api.ConditionDrained) == nil {
		c.Warnings = append(c.Warnings, "Its agent has not reported on the drain yet, so what is pinned is not known.")
	}
	if webhooks := meta.FindStatusCondition(status.Conditions, api.ConditionWebhooks); !c.Stale && webhooks != nil && webhooks.Status == metav1.ConditionTrue {
		c.Webhooks = webhooks.Message
	}

	c.NotInSync = status.Failing
	return c
}

func (s *snapshot) judgeTarget(target api.SyncTarget, now time.Time) (Cluster, []Problem) {
	c, status, problems := clusterOf(target, now), target.Status, s.reported(target)
	known := map[Object]bool{}
	for _, p := range problems {
		known[p.Object] = true
	}
	for _, w := range s.workloads {
		held := slices.Contains(w.holders, c.Name)
		// An object that is moving counts in the cluster that still has it.
		arriving := len(w.holders) > 0 && !slices.ContainsFunc(w.holders, w.wantedIn)
		if arriving && held || !arriving && w.wantedIn(c.Name) {
			c.Placed++
		}
		if silent := c.Stale || c.Stopped; !w.wantedIn(c.Name) && (!held || !silent) {
			continue
		}
		w.Target = c.Name
		if reason, message := neglect(status, c.Stale, w.Resource); reason != "" && !known[w.Object] {
			problems = append(problems, Problem{Object: w.Object, Reason: reason, Message: message})
			c.NotInSync++
		}
	}
	return c, problems
}

func (w workload) wantedIn(cluster string) bool {
	return w.Target == cluster || slices.Contains(w.chosen, cluster)
}

// neglect says why an agent does not look at a resource's objects, and so reports nothing about them.
func neglect(status api.SyncTargetStatus, stale bool, resource string) (reason, message string) {
	i := slices.IndexFunc(status.Resources, func(r api.ResourceStatus) bool { return r.Name == resource })
	switch {
	case status.Stopped():
		return "AgentStopped", "the cluster's agent was stopped, so changes do not reach it"
	case stale:
		return "StaleHeartbeat", "the cluster's agent does not report, so changes may not reach it"
	case i < 0:
		return "ResourceNotSynced", "the cluster's agent does not sync this resource: add it to kinds in the agent's settings"
	case !meta.IsStatusConditionTrue(status.Resources[i].Conditions, api.ConditionReady):
		return "ResourceNotReady", "the cluster's agent cannot sync this resource now"
	}
	return "", ""
}

// reported returns the failures on the SyncTarget and, where that list was cut, those that Events tell of.
func (s *snapshot) reported(target api.SyncTarget) []Problem {
	var problems []Problem
	var last Object
	for _, f := range target.Status.Failures {
		last = Object{Resource: f.Resource, Namespace: f.Namespace, Name: f.Name, Target: target.Name}
		problems = append(problems, Problem{Object: last, Reason: f.Reason, Message: f.Message})
	}
	for _, p := range s.warned {
		// The agent sorts its list, so an object that comes before the cut and is not in it has recovered.
		if truncated(target) && p.Target == target.Name && p.compare(last) > 0 {
			problems = append(problems, p)
		}
	}
	return problems
}

func truncated(target api.SyncTarget) bool {
	return target.Status.Failing > len(target.Status.Failures)
}

func warnings(status api.SyncTargetStatus) []string {
	var all []string
	if p := status.Pending; p != nil && p.Count > len(p.Items) {
		all = append(all, fmt.Sprintf("Only %d of its %d pending changes are listed.", len(p.Items), p.Count))
	}
	for _, resource := range status.Resources {
		if c := meta.FindStatusCondition(resource.Conditions, api.ConditionReady); c != nil && c.Status != metav1.ConditionTrue {
			all = append(all, resource.Name+": "+cmp.Or(c.Message, c.Reason))
		}
	}
	for _, c := range status.Conditions {
		bad := c.Status != metav1.ConditionTrue
		if c.Type == api.ConditionOrphansHeld || c.Type == api.ConditionRestored {
			bad = !bad
		}
		if text := cmp.Or(c.Message, c.Reason); bad && !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return all
}
