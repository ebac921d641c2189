package placement

import (
	"cmp"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Choice is what one agent makes of a unit that has a Placement.
type Choice struct {
	// Placed is what the annotation should say, and Write that it falls to this agent to put it there.
	Placed Placed
	Write  bool
	// Leaving says that the write takes this agent's cluster out, and FailedOver lists the lost ones that it does.
	Leaving    bool
	FailedOver []string
	// Pin says why this cluster stays although it should leave, and Waiting why the unit has no cluster.
	Pin     Pin
	Waiting string
}

// Choose is the same function in every agent, so they need no scheduler and no election. A choice is kept until its cluster
// drains, is lost, or no longer matches. Only a cluster itself knows what would stop there, so only it takes itself out,
// unless it is lost. A nil Policy is one that does not exist, and moves nothing.
func Choose(target string, p *Policy, u Unit, f Fleet) Choice {
	before := u.Label.Placed()
	c := chooser{target: target, policy: p, unit: u, fleet: f}
	c.keep(before)
	if p != nil {
		c.findCandidates()
		c.failOver()
		c.leave()
		c.join()
		c.weigh()
	}
	if len(c.Placed.Members) == 0 {
		return Choice{Placed: before, Waiting: c.whyWaiting()}
	}
	writer := c.writer()
	blind := slices.ContainsFunc(c.FailedOver, func(lost string) bool { return !c.seesData(writer, lost) })
	c.Write = c.Placed.String() != u.Label.Choice && (writer == target || blind)
	return c.Choice
}

type chooser struct {
	Choice
	target string
	policy *Policy
	unit   Unit
	fleet  Fleet
	// candidates qualify and may be chosen, and joined are those that have just been.
	candidates, joined []string
}

// keep starts from the last choice, or without one from where the unit runs. It forgets clusters that have gone and let go.
func (c *chooser) keep(before Placed) {
	holds := func(name string) bool { return slices.Contains(c.unit.Holders, name) }
	c.Placed.Lost = slices.DeleteFunc(slices.Clone(before.Lost), func(name string) bool { return !holds(name) })
	c.Placed.Members = slices.DeleteFunc(slices.Clone(before.Members), func(m Member) bool { return c.fleet.Get(m.Name) == nil && !holds(m.Name) })
	if len(c.Placed.Members) > 0 {
		return
	}
	for _, name := range slices.Sorted(slices.Values(c.unit.Holders)) {
		// An earlier agent has lost its label, and is letting go.
		if cluster := c.fleet.Get(name); cluster != nil && !cluster.Earlier && !slices.Contains(c.Placed.Lost, name) {
			c.Placed.Members = append(c.Placed.Members, Member{Name: name})
		}
	}
}

func (c *chooser) single() bool { return c.policy.Mode == api.ModeOne || c.unit.RunOnce }

func (c *chooser) findCandidates() {
	if c.unit.Claimant != "" {
		return
	}
	for _, cluster := range c.policy.Candidates(c.unit, c.fleet) {
		switch name := cluster.Name; {
		case slices.Contains(c.Placed.Lost, name):
		case name == c.unit.Anchor:
			c.candidates = slices.Insert(c.candidates, 0, name)
		case c.unit.Anchor == "" || !c.single():
			c.candidates = append(c.candidates, name)
		}
	}
}

// replaceable reports whether another cluster qualifies.
func (c *chooser) replaceable(name string) bool {
	return slices.ContainsFunc(c.candidates, func(other string) bool { return other != name })
}

func (c *chooser) remove(name string) {
	c.Placed.Members = slices.DeleteFunc(c.Placed.Members, func(m Member) bool { return m.Name == name })
}

func (c *chooser) failOver() {
	after := c.policy.FailoverAfter.Duration
	if after == 0 || c.fleet.mostlyDead() {
		return
	}
	for _, name := range c.Placed.Names() {
		lost, held := c.fleet.Get(name), slices.Contains(c.unit.Holders, name)
		if lost == nil || lost.Silent < after || c.unit.Data[name] != "" || c.unit.RunOnce && held || !c.replaceable(name) || !c.seesData(c.target, name) {
			continue
		}
		if lost.Paused && c.policy.Fence {
			continue // A paused cluster stops nothing, and so has not fenced.
		}
		c.remove(name)
		if c.FailedOver = append(c.FailedOver, name); held {
			c.Placed.Lost = append(c.Placed.Lost, name)
		}
	}
}

// seesData reports whether an agent watches the resources by which another cluster's data would show.
func (c *chooser) seesData(agent, other string) bool {
	own := c.fleet.Get(agent)
	return own != nil && !slices.ContainsFunc(c.fleet.Get(other).Syncs, func(resource string) bool { return kinds.HasData(resource) && !own.syncs(resource) })
}

func (c *chooser) leave() {
	own := c.fleet.Get(c.target)
	if own == nil || !c.Placed.Has(c.target) {
		return
	}
	withData := slices.DeleteFunc(c.Placed.Names(), func(name string) bool { return c.unit.Data[name] == "" })
	qualified := slices.DeleteFunc(c.Placed.Names(), func(name string) bool { return !slices.Contains(c.candidates, name) })
	surplus := c.single() && c.Placed.Home(append(withData, qualified...)...) != c.target
	if !own.Draining && c.policy.Rank(own) >= 0 && !surplus {
		return
	}
	evicted := own.Draining && own.Removing
	switch {
	case !evicted && c.unit.Data[c.target] != "":
		c.Pin = pinnedByData(c.unit.Data[c.target])
	case !evicted && slices.Contains(c.unit.Running, c.target):
		c.Pin = Pin{PinnedRunning, "a Pod or Job has yet to finish here, and would not be run again"}
	case !evicted && c.unit.Unseen != "":
		c.Pin = pinnedUnseen(c.unit.Unseen)
	case !c.replaceable(c.target):
		c.Pin = Pin{PinnedNowhere, "no other cluster qualifies: " + c.causes()}
	default:
		c.remove(c.target)
		c.Leaving = true
	}
}

func (c *chooser) join() {
	for _, name := range c.candidates {
		if !c.Placed.Has(name) && (!c.Leaving || name != c.target) && (!c.single() || len(c.Placed.Members) == 0) {
			c.Placed.Members, c.joined = append(c.Placed.Members, Member{Name: name}), append(c.joined, name)
		}
	}
}

// weigh leaves a split as it is while it shrinks to One, or each cluster would run all replicas meanwhile.
func (c *chooser) weigh() {
	for i, m := range c.Placed.Members {
		switch cluster := c.fleet.Get(m.Name); {
		case c.policy.Mode == api.ModeEach || c.single() && len(c.Placed.Members) == 1:
			m.Weight = 0
		case c.single():
		case cluster != nil && c.policy.Rank(cluster) >= 0:
			m.Weight = max(c.policy.Clusters[c.policy.Rank(cluster)].Weight, 1)
		default:
			m.Weight = max(m.Weight, 1)
		}
		c.Placed.Members[i] = m
	}
}

// writer returns the cluster that leaves, or else the first that joins, or else the first member that can.
func (c *chooser) writer() string {
	if c.Leaving {
		return c.target
	} else if len(c.joined) > 0 {
		return c.joined[0]
	}
	for _, name := range slices.Sorted(slices.Values(c.Placed.Names())) {
		if cluster := c.fleet.Get(name); cluster != nil && cluster.Alive && cluster.TakesPart && !cluster.Paused {
			return name
		}
	}
	return ""
}

func (c *chooser) whyWaiting() string {
	if c.policy == nil {
		return "there is no Placement " + c.unit.Label.Placement
	}
	return "no cluster qualifies: " + c.causes()
}

func (c *chooser) causes() string {
	switch causes := c.policy.Explain(c.fleet, c.unit.Resources); {
	case c.unit.Claimant != "":
		return "the agent of " + c.unit.Claimant + " is of an earlier release, and would take it by the Namespace's target label or by default: upgrade that agent"
	case c.unit.Anchor != "" && c.single():
		return "it must go to its data in " + c.unit.Anchor + ", and " + cmp.Or(causes, "that has no SyncTarget")
	default:
		return cmp.Or(causes, "there is no other")
	}
}
