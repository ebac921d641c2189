package workload

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/workspace"
)

// guards are the checks that other features make of a copy before it is applied.
type guards []workspace.Guard

// AddGuard puts a guard after the others. A feature calls it in its Setup.
func (c *Controller) AddGuard(guard workspace.Guard) { *c.down.guards = append(*c.down.guards, guard) }

// admit returns the first objection.
func (g guards) admit(ctx context.Context, p workspace.Proposal) error {
	for _, guard := range g {
		if err := guard(ctx, p); err != nil {
			return err
		}
	}
	return nil
}
