// Package restore keeps an agent from acting on a kcp that was restored from a backup, whose orders are out of date.
//
// Before the agent carries out new orders, it raises a number on its SyncTarget, and then records that number in the
// cluster. So a backup that lacks an order which the cluster has got also has a lower number than the cluster. An agent
// that sees a lower number pauses its SyncTarget. When an administrator has ended the pause, the agent stops what kcp
// places elsewhere, and until then the other clusters' agents start nothing.
package restore

import (
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// Checkpoint is a point in the history of one workspace.
type Checkpoint struct {
	Workspace types.UID `json:"workspace"`
	// Number is zero where a SyncTarget has none, and Version is the SyncTarget's resource version.
	Number  uint64 `json:"number"`
	Version uint64 `json:"version"`
}

// checkpointOf takes what cannot be read for zero.
func checkpointOf(workspace types.UID, t *api.SyncTarget) Checkpoint {
	number, _ := strconv.ParseUint(t.Annotations[api.AnnotationCheckpoint], 10, 63)
	version, _ := strconv.ParseUint(t.ResourceVersion, 10, 64)
	return Checkpoint{Workspace: workspace, Number: number, Version: version}
}

// lostOrders reports whether kcp shows an earlier checkpoint than the cluster has recorded. A SyncTarget without a number
// may be new or replaced, and then only its version tells.
func lostOrders(shown, recorded Checkpoint) bool {
	if shown.Number == 0 {
		return shown.Version < recorded.Version
	}
	return shown.Number < recorded.Number
}

// evidence words the sign that kcp has gone back in time, or returns nothing. seen is the SyncTarget's latest version
// that this process has met.
func evidence(shown, recorded Checkpoint, seen uint64) string {
	switch {
	case lostOrders(shown, recorded):
		return fmt.Sprintf("kcp is at checkpoint %d, and the cluster has had orders up to checkpoint %d", shown.Number, recorded.Number)
	case shown.Version < seen:
		return fmt.Sprintf("kcp has the SyncTarget at version %d, and the agent has seen version %d", shown.Version, seen)
	}
	return ""
}

// awaited says why a target may start nothing, or returns nothing. An agent looks for a restore before each heartbeat,
// so a cluster that has sent none since one was found may still run anything.
func awaited(target string, fleet []api.Member) string {
	found := api.LastRestore(fleet)
	if found.IsZero() {
		return ""
	}
	for _, c := range fleet {
		switch {
		case c.Name == target || c.Heartbeat.IsZero():
		case c.RestorePending:
			return fmt.Sprintf("kcp was restored from a backup, and cluster %s may still run it: see syncer status, and set paused to false on that SyncTarget", c.Name)
		case !c.Heartbeat.After(found):
			return fmt.Sprintf("kcp was found restored from a backup at %s, and cluster %s, which may still run it, has not reported since: "+
				"start its agent, or if that cluster is gone for good, run: syncer unregister %[2]s --force", found.UTC().Format(time.RFC3339), c.Name)
		}
	}
	return ""
}

// copyFacts describe a copy whose name upstream has too.
type copyFacts struct {
	// Label is the one that counts for the original, and Held says that the original has this cluster's finalizer.
	Label placement.Label
	Held  bool
	// Orphan says that the copy's controller has found that no original vouches for it.
	Orphan bool
}

// misplaced reports whether another cluster could start the original without waiting for this copy to end.
func (c copyFacts) misplaced(target string) bool {
	return !c.Held && c.Label.Somewhere() && (c.Orphan || !c.Label.Includes(target))
}
