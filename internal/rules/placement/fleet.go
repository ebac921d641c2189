package placement

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Cluster is what a choice or a move must know of a SyncTarget.
type Cluster struct {
	Name   string
	Labels map[string]string
	api.SyncTargetSpec
	// Alive says that its agent reports, and Ready that this reaches the cluster.
	Alive, Ready bool
	// Earlier says that its agent may be of a release that does not know the placement label.
	Earlier   bool
	TakesPart bool
	// Syncs are resources, and Keeps the Namespaces whose move it holds back.
	Syncs, Keeps []string
	Room         corev1.ResourceList
	// Silent is how long the judge has heard nothing of it, while kcp answered the judge.
	Silent time.Duration
	// Heartbeat is its agent's last, and RestoreFound when that last found kcp restored from a backup. Both are by its clock.
	Heartbeat, RestoreFound time.Time
	// Restored says that it may still run what kcp has forgotten since.
	Restored bool
}

// ClusterOf describes a SyncTarget. heard says that its last heartbeat is recent.
func ClusterOf(t *api.SyncTarget, heard bool) Cluster {
	c := Cluster{
		Name: t.Name, Labels: t.Labels, SyncTargetSpec: t.Spec, Alive: heard && !t.Status.Stopped(), Room: t.Status.Room,
		Ready: meta.IsStatusConditionTrue(t.Status.Conditions, api.ConditionReady), Earlier: t.Status.Placement == nil,
		Heartbeat: t.Status.LastHeartbeatTime.Time, Restored: t.RestorePending(),
	}
	if found, set := t.Annotations[api.AnnotationRestored]; set {
		c.RestoreFound, _ = time.Parse(time.RFC3339, found) // One that cannot be read holds nothing up.
		c.RestoreFound = c.RestoreFound.UTC()
	}
	if p := t.Status.Placement; p != nil {
		c.TakesPart, c.Syncs, c.Keeps = p.TakesPart, p.Syncs, p.Keeps
	}
	for _, r := range t.Status.Resources {
		if c.Earlier && meta.IsStatusConditionTrue(r.Conditions, api.ConditionReady) {
			c.Syncs = append(c.Syncs, r.Name)
		}
	}
	c.Ready = c.Ready || len(c.Syncs) > 0 // One resource that fails leaves the others.
	return c
}

// Refusal says why the cluster cannot take objects of these resources now, or nothing. It completes "the cluster ...".
func (c *Cluster) Refusal(resources []string) string {
	switch {
	case c == nil:
		return "has no SyncTarget"
	case !c.Alive:
		return "has no running agent"
	case c.Draining:
		return "is draining"
	case c.Paused:
		return "is paused"
	case c.Unschedulable:
		return "is unschedulable"
	case !c.Ready:
		return "is not ready"
	}
	for _, resource := range resources {
		if !c.syncs(resource) {
			return "does not sync " + resource
		}
	}
	return ""
}

func (c *Cluster) syncs(resource string) bool {
	return kinds.AlwaysSynced(resource) || slices.Contains(c.Syncs, resource)
}

// Fleet is a workspace's clusters, by name.
type Fleet []*Cluster

// Get returns nil for a name that none has.
func (f Fleet) Get(name string) *Cluster {
	if i := slices.IndexFunc(f, func(c *Cluster) bool { return c.Name == name }); i >= 0 {
		return f[i]
	}
	return nil
}

// Alive reports whether a cluster of that name is.
func (f Fleet) Alive(name string) bool { c := f.Get(name); return c != nil && c.Alive }

// Speaks reports whether a target is the first living one, by name, of some. Its own agent knows that it lives.
func (f Fleet) Speaks(target string, among []string) bool {
	return !slices.ContainsFunc(among, func(other string) bool { return other < target && f.Alive(other) })
}

// Leads reports whether a target speaks for all that take part in Placements.
func (f Fleet) Leads(target string) bool {
	return !slices.ContainsFunc(f, func(c *Cluster) bool { return c.Name < target && c.Alive && c.TakesPart })
}

// Keeper returns the living cluster, other than the target, that holds back a Namespace's move, or nothing.
func (f Fleet) Keeper(namespace, target string) string {
	for _, c := range f {
		if c.Name != target && c.Alive && slices.Contains(c.Keeps, namespace) {
			return c.Name
		}
	}
	return ""
}

// RestoreFound returns when an agent last found that kcp had been restored, or the zero time.
func (f Fleet) RestoreFound() (latest time.Time) {
	for _, c := range f {
		if c.RestoreFound.After(latest) {
			latest = c.RestoreFound
		}
	}
	return latest
}

// mostlyDead is more likely a fault of the network or of kcp than of so many clusters.
func (f Fleet) mostlyDead() bool {
	dead := 0
	for _, c := range f {
		if !c.Alive {
			dead++
		}
	}
	return 2*dead > len(f)
}
