package syncer

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/restore"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// session is one run of all features, over one set of caches.
type session struct {
	id       workspace.WorkspaceID
	views    *workspace.Views
	reporter *report.Reporter
	syncer   *sync.Syncer
}

// runSession syncs the workspace for as long as it and its SyncTarget stay the same, and says why it could not start
// or has ended.
func (w *connection) runSession(ctx context.Context) error {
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
	case <-cluster.home.Known(): // The cluster is ready by then.
	case <-ctx.Done():
		return ctx.Err()
	}

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	target := workspace.NewTarget(w.server, translator.Target, cluster.id, end)
	cluster.home.Follow(ctx, id.Name, target.Obey)
	s := &session{id: id}
	running, err := w.prepare(ctx, s, target, translator)
	if connect.Unpermitted(err) && target.Get() != nil {
		_ = report.Denied(ctx, target, w.server.Explain(err)) // The log gets the cause in any case.
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	w.current.Store(s)
	defer w.current.Store(nil)
	w.log.Info("Syncing", "logicalCluster", id.Name, "origin", translator.Origin)
	s.reporter.Run(running)
	return context.Cause(ctx)
}

// prepare fills the session in. It returns the context for its queues, in which each write to the cluster passes the ledger.
func (w *connection) prepare(ctx context.Context, s *session, target *workspace.Target, translator *translate.Translator) (context.Context, error) {
	cluster := w.agent.cluster
	limited, cancel := context.WithTimeout(ctx, queue.Timeout)
	defer cancel()
	uid, err := workspace.WorkspaceUID(limited, w.server)
	if err != nil {
		return nil, err
	}
	s.views = workspace.New(ctx, workspace.Config{Translator: translator, Target: target, UID: uid, Caches: cluster.caches, Notices: w.notices})
	publisher, err := publish.InstallOwnAPIs(limited, s.views, cluster.discovery)
	if err != nil {
		return nil, err
	}
	publisher.Expected = cluster.home.Exports
	if err := report.Claim(limited, target, !w.served.Is(s.id), w.agent.options.Labels); err != nil {
		return nil, err
	}
	ledger, err := restore.Open(limited, s.views, &w.history)
	if err != nil {
		return nil, err
	}
	w.served, w.servedOrigin = s.id, translator.Origin
	w.server.Recovery.Witness(target.Client.Store)
	w.expiries.Clear()
	s.views.Upstream.Namespaces.OnChange(ctx, s.endIfReplaced)
	if err := s.views.Start(ctx); err != nil {
		return nil, err
	}
	ctx = apply.WithGate(ctx, cluster.server, ledger.Pass)
	return ctx, w.setupFeatures(ctx, s, ledger, publisher)
}

// endIfReplaced watches the Namespace default, by which a workspace is told from one that was rebuilt in its place.
func (s *session) endIfReplaced(change watch.Change) {
	watched := s.id.DefaultNamespace != "" && change.Latest().Name == metav1.NamespaceDefault
	if watched && (change.After == nil || change.After.UID != s.id.DefaultNamespace) {
		s.views.Target.End(workspace.ErrWorkspaceReplaced)
	}
}

func (s *session) measure(state *metrics.Workspace) {
	load := s.reporter.Load()
	state.Queued, state.Pending = load.Queued, load.Queued+load.Running+load.Scheduled
	state.Ready = s.views.Health.Err() == nil
	state.Failing, state.Orphans = len(s.reporter.Failures.List()), len(s.syncer.Orphans())
	if s.syncer.OrphansHeld() {
		state.OrphansHeld = state.Orphans
	}
}
