package api

// AnnotationMoves, on a Namespace or an object with a label of its own, records the moves between clusters that are under way.
const AnnotationMoves = Prefix + "moves"

// AnnotationReturned, on such a unit, records the moves that have failed and gone back. Removing it has them tried again.
const AnnotationReturned = Prefix + "returned"

// AnnotationSurplus marks a copy that keeps more than its share of the replicas, until other clusters are ready with theirs.
const AnnotationSurplus = Prefix + "surplus"

// The values of SyncTargetStatus.Protocol. Each names what an agent understands from that number on.
const (
	// ProtocolMoves is that of an agent which accepts the moves that AnnotationMoves asks of it.
	ProtocolMoves = 1
	// ProtocolFleet is that of an agent which writes the Roster, reads ClusterReports, and lets another agent write its finalizer.
	ProtocolFleet = 2
	// ProtocolRollouts is that of an agent which lets moves overlap, judges whether they have worked, and follows stages and overrides.
	ProtocolRollouts = 3
	// Protocol is that of this release.
	Protocol = ProtocolRollouts
)

const (
	// ReasonFailoverBlocked says that a cluster has been silent for the Placement's failoverAfter, and that no other cluster
	// takes its work over. The message says why.
	ReasonFailoverBlocked = "FailoverBlocked"
	// ReasonMoveUnfinished says that a move cannot go on, because the cluster that is being left has no running agent.
	// Start that agent, or run unregister --force if the cluster is gone for good. It also says that a move has failed and cannot
	// go back. Repair the workload in its new cluster.
	ReasonMoveUnfinished = "MoveUnfinished"
)
