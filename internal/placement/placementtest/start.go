// Package placementtest sets placement up for the tests of controllers that ask it where an object belongs.
package placementtest

import (
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/internal/placement"
	"github.com/kcp-syncer/syncer/internal/placement/capacity"
	"github.com/kcp-syncer/syncer/internal/placement/fence"
	"github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

// Start returns once the SyncTargets and the Placements have been listed, or refused. No unit is decided unless the World's Reporter is run.
func Start(t *testing.T, w *workspacetest.World) *placement.Placer {
	const caches = 2
	var lists atomic.Int32
	listed := make(chan struct{})
	w.Health.OnChange(t.Context(), func(error) {
		if lists.Add(1) == caches {
			close(listed)
		}
	})
	placer := placement.Setup(t.Context(), w.Views, w.Reporter, placement.Config{Capacity: &capacity.Tracker{}, Fence: &fence.Fence{}})
	<-listed
	return placer
}
