package decision

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

// Cluster is what a decision must know of a SyncTarget.
type Cluster struct {
	Name   string
	Labels map[string]string
	api.Switches
	// Protocol says what its agent understands.
	Protocol int
	// Alive says that its agent reports, Ready that the agent reaches the cluster, and Starting that it has yet to list all resources.
	Alive, Ready, Starting bool
	// Joined is when onboard made its SyncTarget, for as long as its agent has yet to get ready there. It is zero otherwise.
	Joined time.Time
	// Stale says that its last heartbeat is old. An agent that has stopped cleanly is not Alive at once, and Stale only later.
	Stale bool
	// TakesPart says that a Placement may choose it.
	TakesPart bool
	// Syncs are the resources that it can take, and Keeps the Namespaces that are pinned in it against their labels.
	Syncs, Keeps []string
	Room         corev1.ResourceList
	// SilentSince is zero while it is Alive. From then on this agent is sure that it has sent no heartbeat, while kcp answered this agent.
	SilentSince time.Time
}

// ClusterOf describes a member. stale says that its last heartbeat is old.
func ClusterOf(m api.Member, stale bool) *Cluster {
	return &Cluster{
		Name: m.Name, Labels: m.Labels, Switches: m.Switches, Protocol: m.Protocol, Joined: m.Joined.Time,
		Alive: !stale && !m.Stopped, Stale: stale, Ready: m.Ready, Starting: m.Starting,
		TakesPart: m.TakesPart, Syncs: m.Syncs, Keeps: m.Keeps, Room: m.Room,
	}
}

// Refusal says why the cluster cannot take objects of these resources now, or returns nothing. It completes "the cluster ...".
func (c *Cluster) Refusal(resources []string) string {
	switch {
	case c == nil:
		return "has no SyncTarget"
	case !c.Alive:
		return "has no running agent"
	case c.Removing:
		return "is being removed"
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

// syncs is false of a cluster that has no SyncTarget.
func (c *Cluster) syncs(resource string) bool {
	return c != nil && (kinds.AlwaysSynced(resource) || slices.Contains(c.Syncs, resource))
}

// Lacks reports whether the cluster is known not to sync a resource. While its agent starts or is away, that cannot be told.
func (c *Cluster) Lacks(resource string) bool {
	return c != nil && c.Alive && c.Ready && !c.Starting && !c.syncs(resource)
}

func (c *Cluster) syncsMoreThan(other *Cluster) bool {
	return slices.ContainsFunc(c.Syncs, func(resource string) bool { return !other.syncs(resource) })
}

// seesDataOf reports whether the cluster's agent watches the resources by which another cluster's data would show.
func (c *Cluster) seesDataOf(other *Cluster) bool {
	return c != nil && !slices.ContainsFunc(other.Syncs, func(resource string) bool { return kinds.HasData(resource) && !c.syncs(resource) })
}

// Fleet is a workspace's clusters, in the order of their names.
type Fleet []*Cluster

// Get returns nil for a name that no cluster has.
func (f Fleet) Get(name string) *Cluster {
	if i, found := slices.BinarySearchFunc(f, name, func(c *Cluster, name string) int { return cmp.Compare(c.Name, name) }); found {
		return f[i]
	}
	return nil
}

// Alive reports whether there is a cluster of that name whose agent reports.
func (f Fleet) Alive(name string) bool {
	c := f.Get(name)
	return c != nil && c.Alive
}

// Speaks reports whether a cluster is the first living one, by name, of some. Its own agent knows that it lives.
func (f Fleet) Speaks(cluster string, among []string) bool {
	return !slices.ContainsFunc(among, func(other string) bool { return other < cluster && f.Alive(other) })
}

// understands reports whether the agents of some clusters are all at a protocol.
func (f Fleet) understands(protocol int, clusters []string) bool {
	return f != nil && !slices.ContainsFunc(clusters, func(name string) bool { c := f.Get(name); return c != nil && c.Protocol < protocol })
}

// Precedence orders the clusters that hold an object. The first that lives writes its status, and has its history. That is the first
// by name, but one in an earlier stage comes before it, since an undo must start from the latest edit. One to which the object is
// only moving comes last.
func (f Fleet) Precedence(p *Policy, moves marks.Moves, holders []string) func(a, b string) int {
	if !p.Staged() && len(moves) == 0 || !f.understands(api.ProtocolRollouts, holders) {
		return strings.Compare
	}
	rank := func(name string) int {
		switch {
		case arriving(moves, name):
			return math.MaxInt
		case p.Staged():
			return p.Stage(f.Get(name))
		}
		return 0
	}
	return func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }
}

// Judges returns those of some clusters that would now act on an object of a resource, in the order of their names. A single
// cluster is left to say that itself, since what is known of it may be a moment old.
func (f Fleet) Judges(resource string, among []string) []string {
	if len(among) < 2 {
		return among
	}
	return slices.DeleteFunc(slices.Sorted(slices.Values(among)), func(name string) bool {
		c := f.Get(name)
		return c == nil || !c.Alive || c.Paused || !c.syncs(resource)
	})
}

// Leads reports whether a cluster speaks for all that Placements may choose.
func (f Fleet) Leads(cluster string) bool {
	return !f.anyLiving(func(c *Cluster) bool { return c.Name < cluster })
}

// anyLiving reports whether a living cluster that Placements may choose passes a test.
func (f Fleet) anyLiving(test func(*Cluster) bool) bool {
	return slices.ContainsFunc(f, func(c *Cluster) bool { return c.Alive && c.TakesPart && test(c) })
}

// syncing returns the clusters that Placements may choose for a resource.
func (f Fleet) syncing(resource string) (names []string) {
	for _, c := range f {
		if c.TakesPart && c.syncs(resource) {
			names = append(names, c.Name)
		}
	}
	return names
}
