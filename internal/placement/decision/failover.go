package decision

import (
	"fmt"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
)

// failOver takes out the clusters that have been silent for too long, and tells of those that it must leave in.
func (c *chooser) failOver() {
	after := c.Policy.FailoverAfter.Duration
	if after == 0 {
		return
	}
	for _, name := range c.choice.Names() {
		lost := c.Fleet.Get(name)
		if lost == nil || lost.SilentSince.IsZero() || !c.elapsed(lost.SilentSince, after) {
			continue
		}
		if cause := c.failoverBlocked(lost); cause != "" {
			c.tellBlocked(lost, cause)
			continue
		}
		if !c.Self.seesDataOf(lost) {
			if !c.Fleet.anyLiving(func(other *Cluster) bool { return other.seesDataOf(lost) }) {
				c.tellBlocked(lost, "no other cluster syncs the kinds by which its data would show: give one the same --resources")
			}
			continue
		}
		c.remove(name)
		c.failedOver = append(c.failedOver, name)
		if c.Unit.HeldBy(name) {
			c.choice.Lost = append(c.choice.Lost, name)
		}
	}
}

// failoverBlocked says why no other cluster may take a lost one's part, or returns nothing.
func (c *chooser) failoverBlocked(lost *Cluster) string {
	dead, all := c.countDead()
	switch u := c.Unit; {
	case u.Data[lost.Name] != "":
		return "its data is there, in " + u.Data[lost.Name]
	case u.RunOnce && u.HeldBy(lost.Name):
		return "it may have started there, and is not run twice"
	case lost.Paused && c.Policy.Fence:
		return "that cluster is paused, and so has not fenced: end the pause if the cluster is known to be down"
	case len(c.candidates) == 0:
		return "no other cluster qualifies: " + c.causes()
	case 2*dead > all:
		return fmt.Sprintf("%d of the Placement's %d clusters look dead, which is more likely a fault of the network: "+
			"run syncer unregister --force for those that are gone for good", dead, all)
	}
	return ""
}

// countDead counts among the clusters that the Placement selects or has chosen.
func (c *chooser) countDead() (dead, all int) {
	chosen := c.Unit.Label.Placed()
	for _, cluster := range c.Fleet {
		if c.Policy.rank(cluster) < 0 && !chosen.Has(cluster.Name) {
			continue
		}
		all++
		if !cluster.Alive {
			dead++
		}
	}
	return dead, all
}

// tellBlocked leaves the Warning to the first living agent of those that sync the unit's kinds.
func (c *chooser) tellBlocked(lost *Cluster, cause string) {
	speaksFirst := func(other *Cluster) bool {
		return other.Name < c.me && !slices.ContainsFunc(c.Unit.Resources, func(resource string) bool { return !other.syncs(resource) })
	}
	if !c.Fleet.anyLiving(speaksFirst) {
		c.Warning = Warning{Reason: api.ReasonFailoverBlocked, Message: fmt.Sprintf("it does not fail over from the cluster %s, which has been silent for %s, since %s",
			lost.Name, c.Policy.FailoverAfter.Duration, cause)}
	}
}
