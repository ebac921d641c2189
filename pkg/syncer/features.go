package syncer

import (
	"context"
	"net/http"

	"github.com/kcp-syncer/syncer/internal/dns"
	"github.com/kcp-syncer/syncer/internal/gateway/dialer"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/isolation"
	"github.com/kcp-syncer/syncer/internal/placement"
	"github.com/kcp-syncer/syncer/internal/placement/rollout"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/restore"
	"github.com/kcp-syncer/syncer/internal/show"
	"github.com/kcp-syncer/syncer/internal/subresource"
	"github.com/kcp-syncer/syncer/internal/sync"
	"github.com/kcp-syncer/syncer/internal/sync/namespace"
	"github.com/kcp-syncer/syncer/internal/webhook"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// setupFeatures sets every feature up for one session. A feature comes after the features that it uses.
func (w *connection) setupFeatures(ctx context.Context, s *session, ledger *restore.Ledger, apis *publisher.Publisher) error {
	views, shared := s.views, w.agent.cluster
	objects, err := namespace.ObjectsOf(ctx, views, shared.discovery.Served().Catalog)
	if err != nil {
		return err
	}
	routes, callbacks := http.NewServeMux(), &tunnel.Callbacks{}

	s.reporter = report.Setup(ctx, views, w.agent.metrics, w.notices, w.agent.statuses.Pace(ledger.WriteTarget))
	edits := restore.Watch(ctx, views, s.reporter, ledger)
	publish.Setup(ctx, views, s.reporter, shared.discovery, apis, routes)
	resolver := dns.Setup(ctx, views, s.reporter, shared.nameServers, func() string { return w.endpoint(s.id).URL })
	placer := placement.Setup(ctx, views, s.reporter, placement.Config{Capacity: &shared.capacity, Fence: &shared.fence, APIs: apis})
	s.syncer = sync.Setup(ctx, views, s.reporter, sync.Config{
		Placer: placer, Resolver: resolver, APIs: apis,
		Limits:   namespace.Limits{Objects: objects, MaxNamespaces: w.spec.MaxNamespaces},
		Endpoint: func() kubeconfig.Endpoint { return w.endpoint(s.id) }, Expiries: &w.expiries, Rollouts: shared.rollouts,
	})
	s.syncer.ServeAllocations(routes)
	placer.RehearseWith(s.syncer.Rehearse)
	rollout.Setup(ctx, views, s.reporter, placer, s.syncer, apis)
	restore.Setup(ctx, views, s.reporter, edits, s.syncer, placer)
	withholds := isolation.Setup(ctx, views, s.reporter, s.syncer, shared.hostClaims)
	show.Setup(ctx, views, s.reporter, show.Config{Withholds: withholds, Resolver: resolver, Server: w.endpoint(s.id)})
	report.SetupRelay(ctx, views, s.reporter)
	if !views.Scope.Narrow { // Webhooks are configured for the whole workspace.
		webhook.Setup(ctx, views, s.reporter, webhook.Peers{Copies: s.syncer, Fleet: placer, Callbacks: callbacks}, routes)
	}
	subresource.Setup(views, routes, shared.streams)
	dialer.Setup(ctx, views, s.reporter, routes, callbacks)
	return nil
}
