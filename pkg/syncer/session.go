package syncer

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/graph"
	"github.com/kcp-syncer/syncer/internal/origin"
	"github.com/kcp-syncer/syncer/internal/translate"
	"github.com/kcp-syncer/syncer/internal/watch"
)

var errReplaced = errors.New("upstream is no longer the workspace that it was: starting over, and the copies of the old one stay")

// session syncs one workspace for as long as that workspace and its SyncTarget stay the same.
type session struct {
	*workspace
	translate.Translator
	cluster *cluster
	options *Options
	id      workspaceID

	// ctx lasts as long as the session, for the watches that passes start. end ends it.
	ctx context.Context
	end context.CancelCauseFunc

	logicalClusterUID, targetUID types.UID
	target                       atomic.Pointer[api.SyncTarget]

	// What the loop watches whatever it syncs.
	upstream struct{ namespaces, accounts, targets, crds side }
	local    struct{ namespaces, accounts, pods, autoscalers side }

	queue     workqueue.TypedDelayingInterface[key]
	memos     memos
	needs     graph.Graph[key]
	lingering lingering
	orphans   orphans
	failures  failures
	report    bell
	lists     atomic.Int64 // how many there have been, on either side

	mu        sync.RWMutex
	resources map[string]*resource // by group resource
	apiErrors map[string]error     // the outcome of the last attempt to publish each resource
}

func newSession(w *workspace, id workspaceID) (*session, error) {
	options := &w.agent.options
	env, err := w.endpoint(id.name).Env()
	if err != nil {
		return nil, err
	}
	home := origin.Of(id.name, id.defaultNamespace, options.SyncTargetName)
	return &session{
		workspace: w, cluster: w.agent.cluster, options: options, id: id, report: newBell(),
		resources: map[string]*resource{}, apiErrors: map[string]error{},
		Translator: translate.Translator{
			Mapper: origin.Mapper{Origin: cmp.Or(w.spec.Origin, home), Same: options.NamespaceMapping == config.MappingSame},
			Target: options.SyncTargetName, Home: home, Env: env, ClusterAccounts: w.spec.ServiceAccounts,
		},
	}, nil
}

func (s *session) run(ctx context.Context) error {
	s.ctx, s.end = context.WithCancelCause(ctx)
	defer s.end(nil)
	s.queue = workqueue.NewTypedDelayingQueue[key]()
	context.AfterFunc(s.ctx, s.queue.ShutDown)

	s.prepareWatches()
	if err := s.claimTarget(s.ctx); err != nil {
		return err
	}
	s.served, s.servedOrigin = s.id, s.Origin
	s.watchCluster()
	leave, err := s.cluster.join(s)
	if err != nil {
		return err
	}
	defer leave()
	s.current.Store(s)
	defer s.current.Store(nil)

	var reporter sync.WaitGroup
	reporter.Go(s.keepReporting)
	if s.startWatches() {
		s.log.Info("Syncing", "logicalCluster", s.id.name, "origin", s.Origin)
		s.enqueueEverything()
		s.work()
	}
	reporter.Wait()
	return context.Cause(s.ctx)
}

func (s *session) prepareWatches() {
	listed := func(err error) { s.upstreamListed("", err) }
	s.upstream.namespaces = newSide(s.server, namespaces, watch.Config{Changed: s.namespaceChanged, Listed: listed})
	s.upstream.accounts = newSide(s.server, serviceAccounts, watch.Config{Changed: s.accountChanged, Listed: listed})
	s.upstream.targets = newSide(s.server, api.SyncTargets, watch.Config{
		Scopes: []watch.Scope{{Name: s.Target}}, Changed: s.targetChanged, Listed: listed,
	})
	s.upstream.crds = newSide(s.server, crds, watch.Config{Metadata: s.server.Metadata.Resource(crds), Changed: s.crdChanged, Listed: listed})
}

func (s *session) watchCluster() {
	s.local.namespaces = s.cluster.watch(s.ctx, namespaces)
	s.local.accounts = s.cluster.watch(s.ctx, serviceAccounts)
	s.local.pods = s.cluster.watch(s.ctx, pods)
	s.local.autoscalers = s.cluster.watch(s.ctx, autoscalers)
}

// foundations returns the caches that any pass may ask.
func (s *session) foundations() []side {
	sides := []side{
		s.upstream.namespaces, s.upstream.accounts, s.upstream.targets,
		s.local.namespaces, s.local.accounts, s.local.pods, s.local.autoscalers,
	}
	for _, name := range []string{configMaps.Resource, secrets.Resource} {
		if r := s.resource(name); r != nil {
			sides = append(sides, r.originals, r.copies)
		}
	}
	return sides
}

// startWatches reports whether the foundations were listed before the session ended.
func (s *session) startWatches() bool {
	for _, own := range []side{s.upstream.namespaces, s.upstream.accounts, s.upstream.targets, s.upstream.crds} {
		own.Start(s.ctx)
	}
	s.startDependencies()
	for _, foundation := range s.foundations() {
		for !foundation.Filled("") {
			if !sleep(s.ctx, 20*time.Millisecond) {
				return false
			}
		}
	}
	return true
}
