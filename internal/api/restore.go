package api

import "time"

// Keys by which an agent notices that kcp was restored from a backup.
const (
	// AnnotationCheckpoint, on a SyncTarget, is a number that the agent raises before it carries out new orders. On the Lease
	// of CheckpointName, it is the cluster's record of that number.
	AnnotationCheckpoint = Prefix + "checkpoint"
	// AnnotationRestored, on a SyncTarget, is the time at which its agent last found that kcp had been restored.
	AnnotationRestored = Prefix + "restored"
	// AnnotationRestorePending stays beside it until the pause is over, and the cluster runs nothing that belongs elsewhere.
	AnnotationRestorePending = Prefix + "restore-pending"
)

// ConditionRestored is true after the agent has found that kcp was restored from a backup, and absent otherwise. With the reason
// Paused, the agent waits for you to review what it would change and to unpause the SyncTarget. With Resuming, it is stopping
// what kcp places elsewhere, and the other clusters start nothing until it has.
const ConditionRestored = "Restored"

// ReasonAwaitingCluster says that the object does not start, since another cluster may still run it after a restore of kcp.
// End the pause of that cluster's SyncTarget.
const ReasonAwaitingCluster = "WaitingAfterRestore"

// CheckpointName names the Lease that keeps a workspace's checkpoint in the cluster.
func CheckpointName(origin string) string { return ReservedPrefix + "checkpoint-" + origin }

// RestorePending reports whether the cluster may still run what kcp has forgotten in a restore.
func (t *SyncTarget) RestorePending() bool { return t.Annotations[AnnotationRestorePending] != "" }

// RestoreFound returns when the agent last found that kcp had been restored, or the zero time if that cannot be read.
func (t *SyncTarget) RestoreFound() time.Time {
	found, _ := time.Parse(time.RFC3339, t.Annotations[AnnotationRestored])
	return found
}

// The actions of a PendingChange.
const (
	PendingCreate  = "Create"
	PendingChange  = "Change"
	PendingReplace = "Replace"
	PendingDelete  = "Delete"
	// PendingOrphan deletes the copy once its grace is over, and PendingRetain marks a claim as kept.
	PendingOrphan = "Orphan"
	PendingRetain = "Retain"
)

// Pending is what an agent that has paused after a restore would do to one copy.
type Pending struct {
	// Resource is the object's resource with its group, such as deployments.apps.
	Resource string `json:"resource"`
	// Namespace is the object's namespace in the workspace.
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name"`
	// Action is Create, Change, Replace, Delete, Orphan (delete the copy once its grace is over) or Retain (keep a claim's data).
	Action string `json:"action"`
}

// PendingList lists the changes that wait for the end of the pause after a restore.
type PendingList struct {
	// Count is the number of changes.
	Count int `json:"count"`
	// Items lists the first 1,000 changes.
	Items []Pending `json:"items,omitempty"`
}
