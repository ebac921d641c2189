package syncer

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/isolation"
	"github.com/kcp-syncer/syncer/internal/isolation/ingress"
	"github.com/kcp-syncer/syncer/internal/isolation/pods"
	"github.com/kcp-syncer/syncer/internal/isolation/quota"
)

// setupIsolation holds the workspace to the operator's rules for Pods and Ingresses, and to its quota.
func setupIsolation(ctx context.Context, c *controllers) feature {
	podRule, ingressRule := pods.NewRule(ctx, c.Workspace), ingress.NewRule(c.Workspace, c.cluster.hostClaims)
	c.offers.Withholds = podRule.Withholds
	podEnforcer, ingressEnforcer := isolation.Enforce(ctx, c.Workspace, podRule), isolation.Enforce(ctx, c.Workspace, ingressRule)
	ingressRule.Watch(ctx, c.Workspace, ingressEnforcer.Recheck)
	queues := []runner{podEnforcer, ingressEnforcer, ingressRule.Releases}

	if len(c.Translator.Isolation.Quota) == 0 {
		return feature{queues: append(queues, quota.Leftovers(ctx, c.Workspace))}
	}
	shares := quota.New(ctx, c.Workspace)
	c.status.Quota = shares.Status
	return feature{queues: append(queues, shares), connect: func(ctx context.Context) { shares.Watch(ctx, c.status.RoomChanged) }}
}
