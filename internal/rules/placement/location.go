package placement

import (
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Location is where one object is to run, after labels, Placements and moves have been taken into account.
type Location struct {
	// Label stands in for the object's label or its Namespace's. It names this cluster if a move away is held back, and the
	// one cluster of several that gets an object which cannot be shared.
	Label Label
	// Placed has the clusters that run the object together, with their weights. It may have no members if this cluster is alone.
	Placed Placed
	// Peers are the other clusters that run the object.
	Peers []Peer
	// Speaker is the one of them that writes the original's status. It is nil if this cluster does.
	Speaker *Peer
	// Choice is recorded on the copy, so that it outlasts the replacing of the original. It is empty if it would name only this cluster.
	Choice string
	// Chosen says that a Placement has chosen this cluster, and so may fail over from it.
	Chosen bool
	// Accepted says that this cluster has promised to take the object, and does so even if it has become unschedulable.
	Accepted bool
	// Leaving says that the object only runs here until it is ready in the chosen clusters. Frozen says that it had a share here, which
	// the choice no longer records, and so keeps the replicas that it has.
	Leaving, Frozen bool
	// Gradual says that this cluster gives up replicas only as they become ready in other clusters.
	Gradual bool
	// FenceAfter is how long the copy may run while kcp does not hear the agent. Zero stands for no limit.
	FenceAfter time.Duration
	// Refusal says why the object runs nowhere.
	Refusal string
}

// Rivals returns the holders but for those that may have a copy beside this cluster's: its peers, and clusters that were failed over from.
func (l Location) Rivals(kind kinds.Kind, holders []string) []string {
	failsOver := !kind.RunOnce && kind.Role != kinds.Claim
	return slices.DeleteFunc(holders, func(name string) bool {
		return failsOver && slices.Contains(l.Placed.Lost, name) || slices.ContainsFunc(l.Peers, func(p Peer) bool { return p.Name == name })
	})
}

// Peer is another cluster that runs an object. One that is not alive has no Pods that are known to run.
type Peer struct {
	Name  string
	Alive bool
	// Current says that its agent is at api.ProtocolFleet.
	Current bool
	// Working says that its agent is alive and not paused, and Takes that it would start the object now.
	Working, Takes bool
	// Arriving says that the object is moving there, and that its old cluster still serves.
	Arriving bool
}

// SplitAutoscaler is the refusal of an autoscaler where replicas are split.
const SplitAutoscaler = "an autoscaler cannot work where replicas are split between clusters: use a Placement with the mode One or Each"
