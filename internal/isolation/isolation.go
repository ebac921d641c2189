// Package isolation keeps the workspaces of one cluster out of each other's way. Each package below it enforces one kind of rule.
package isolation

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/isolation/enforce"
	"github.com/kcp-syncer/syncer/internal/isolation/ingress"
	"github.com/kcp-syncer/syncer/internal/isolation/network"
	"github.com/kcp-syncer/syncer/internal/isolation/pods"
	"github.com/kcp-syncer/syncer/internal/isolation/quota"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Copies is what isolation needs of syncing.
type Copies interface {
	enforce.Copies
	network.Copies
}

// Setup isolates one workspace. The claims of hosts are the whole agent's. The function that Setup returns reports whether the
// workspace may not use an object of the cluster, such as a PriorityClass.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, copies Copies, claims *ingress.Claims) (withholds func(workspace.Ref) bool) {
	podRule := pods.Setup(ctx, views, reporter, copies)
	ingress.Setup(ctx, views, reporter, copies, claims)
	quota.Setup(ctx, views, reporter, copies)
	network.Setup(ctx, views, reporter, copies)
	return podRule.Withholds
}
