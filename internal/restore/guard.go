package restore

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Guard holds back new copies for as long as another cluster may run what kcp has forgotten.
type Guard struct {
	Fleet  Fleet
	Target string
	// Wake queues all originals.
	Wake func()

	holding atomic.Bool
}

// Admit is a workspace.Guard. A running workload may come to name another ConfigMap or Secret, so those pass.
func (g *Guard) Admit(_ context.Context, p workspace.Proposal) error {
	if p.Running != nil || p.Trial || p.Kind.Role == kinds.Dependency {
		return nil
	}
	if err := g.Fleet.Known(); err != nil {
		return err
	}
	if cause := g.awaited(); cause != "" {
		g.holding.Store(true)
		return queue.Problemf(api.ReasonAwaitingCluster, "it does not start yet, since %s", cause)
	}
	return nil
}

// check says why Admit would hold a new copy back, whatever its namespace.
func (g *Guard) check(string) error {
	if cause := g.awaited(); cause != "" {
		return errors.New(cause)
	}
	return nil
}

// FleetChanged wakes what was held back, when that may go ahead.
func (g *Guard) FleetChanged() {
	if g.holding.Load() && g.awaited() == "" && g.holding.Swap(false) {
		g.Wake()
	}
}

// awaited does not go through a large fleet for each new copy, unless there has been a restore.
func (g *Guard) awaited() string {
	if g.Fleet.LastRestore().IsZero() {
		return ""
	}
	return awaited(g.Target, g.Fleet.Members())
}
