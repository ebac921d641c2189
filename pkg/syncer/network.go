package syncer

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/isolation/network"
)

func setupNetwork(ctx context.Context, c *controllers) feature {
	policies := network.Setup(ctx, c.Workspace)
	return feature{queues: []runner{policies}, connect: policies.Watch}
}
