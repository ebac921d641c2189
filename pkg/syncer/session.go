package syncer

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/publish/apis"
	"github.com/kcp-syncer/syncer/internal/report/target"
	"github.com/kcp-syncer/syncer/internal/restore"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/namespace"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// session syncs the workspace for as long as it and its SyncTarget stay the same, and says why it could not start
// or has ended.
func (w *connection) session(ctx context.Context) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	if !w.served.Is(id) && w.served != (workspace.WorkspaceID{}) {
		w.notices.Post(fmt.Errorf("%w. To adopt them, set origin: %q in the config file; to remove them, run: %s", workspace.ErrWorkspaceReplaced, w.servedOrigin, w.cleanUp()))
	}
	cluster := w.agent.cluster
	translator, err := translate.New(w.agent.options, w.spec, id.Upstream(w.server, w.agent.options.SyncTargetName))
	if err != nil {
		return err
	}
	cluster.origins.set(w, translator.Origin)
	if other, taken := cluster.sessions.LoadOrStore(translator.Origin, w); taken {
		return fmt.Errorf("upstream: %s already serves this workspace, or one with the origin %s: remove one of the two", other.(*connection).spec, translator.Origin)
	}
	defer cluster.sessions.Delete(translator.Origin)
	select {
	case <-cluster.ready:
	case <-ctx.Done():
		return ctx.Err()
	}

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	c, err := w.prepare(ctx, id, workspace.Config{
		Options: &w.agent.options, Translator: translator, Server: w.server, Caches: cluster.caches,
		Target: workspace.NewTarget(w.server, translator.Target, cluster.id, end),
		Wanted: cluster.discovery.Wanted, Metrics: w.agent.metrics, Notices: w.notices, Gaps: &workspace.Gaps{}, Empty: &workspace.Empty{}, Log: w.log, End: end,
		Heard: func(sent time.Time) { cluster.fence.Heard(translator.Origin, sent) },
	})
	if err != nil {
		return err
	}
	w.served, w.servedOrigin = id, translator.Origin
	w.server.Recovery.Witness(c.Target.Client.Store)
	w.expiries.Clear()
	w.current.Store(c)
	defer w.current.Store(nil)

	c.Upstream.Namespaces.OnChange(ctx, func(change watch.Change) {
		watched := id.DefaultNamespace != "" && change.Latest().Name == metav1.NamespaceDefault
		if watched && (change.After == nil || change.After.UID != id.DefaultNamespace) {
			end(workspace.ErrWorkspaceReplaced)
		}
	})
	c.run(apply.WithGate(ctx, cluster.server, c.ledger.Pass), func() {
		w.log.Info("Syncing", "logicalCluster", id.Name, "origin", translator.Origin)
		if w.agent.options.Gateway != "" {
			go keepTunnels(ctx, c)
		}
	})
	return context.Cause(ctx)
}

// installOwnAPIs does both at once, and before all else: for a while after each new CRD, kcp fails the OpenAPI request that
// publishing needs.
func installOwnAPIs(ctx context.Context, publisher *publish.Publisher, withPlacements bool) error {
	var installs errgroup.Group
	installs.Go(func() error { return publisher.Install(ctx, api.SyncTargetCRD()) })
	if withPlacements {
		installs.Go(func() error {
			if err := publisher.Install(ctx, api.PlacementCRD()); !connect.Unpermitted(err) {
				return err
			}
			return nil // The cache meets that too, and names it.
		})
	}
	return installs.Wait()
}

// prepare takes the SyncTarget, and returns controllers that do not run yet.
func (w *connection) prepare(ctx context.Context, id workspace.WorkspaceID, config workspace.Config) (*controllers, error) {
	cluster := w.agent.cluster
	publisher, err := publish.New(cluster.discovery.Source, w.server.Config, w.server.HTTP)
	if err != nil {
		return nil, err
	}
	if len(config.Options.Namespaces) > 0 {
		publisher.ReadByName()
	}
	limited, cancel := context.WithTimeout(ctx, queue.Timeout)
	defer cancel()
	if config.UID, err = workspace.WorkspaceUID(limited, w.server); err != nil {
		return nil, err
	}
	if err := installOwnAPIs(limited, publisher, len(config.Options.Namespaces) == 0); err != nil {
		return nil, err
	}
	if err := target.Claim(limited, config.Target, !w.served.Is(id), config.Options.Labels); err != nil {
		return nil, err
	}
	ledger, err := restore.Open(limited, config, &w.history)
	if err != nil {
		return nil, err
	}
	config.Heard(plan.HeardAtStart(config.Target.Get().Status.LastHeartbeatTime.Time, time.Now()))
	s := setup{cluster: cluster, publisher: publisher, maxNamespaces: w.spec.MaxNamespaces, expiries: &w.expiries, ledger: ledger}
	s.endpoint = func() kubeconfig.Endpoint { return w.endpoint(id) }
	served := make([]schema.GroupVersionResource, len(config.Translator.NamespaceObjects))
	for i, manifest := range config.Translator.NamespaceObjects {
		// A kind that the cluster lacks stops all: no workload may run without the operator's limits.
		if served[i], err = resources.Of(cluster.discovery.Served().Catalog.Resolve, manifest); err != nil {
			return nil, fmt.Errorf("cluster: the objects in the workspace's settings: %w", err)
		}
	}
	optional := &apis.Optional{Config: config}
	if config.Wanted, err = optional.Narrow(limited); err != nil {
		return nil, err
	}
	go optional.Run(ctx)
	shared := workspace.NewWorkspace(ctx, config)
	for i, manifest := range config.Translator.NamespaceObjects {
		s.objects = append(s.objects, namespace.Object{Manifest: manifest, Cluster: cluster.caches.View(ctx, shared.Scope, served[i])})
	}
	return newControllers(ctx, shared, s), nil
}
