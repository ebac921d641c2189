package syncer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/graph"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

var errReplaced = errors.New("upstream is no longer the workspace that it was: starting over, and the copies of the old one stay")

// session syncs one workspace for as long as that workspace and its SyncTarget stay the same.
type session struct {
	*workspace
	translate.Translator
	cluster    *cluster
	options    *Options
	id         workspaceID
	began      metav1.Time
	eventLimit *rate.Limiter

	// ctx lasts as long as the session, for the watches that passes start. end ends it.
	ctx context.Context
	end context.CancelCauseFunc

	logicalClusterUID, targetUID types.UID
	target                       atomic.Pointer[api.SyncTarget]

	// What the loop watches whatever it syncs.
	upstream struct {
		namespaces, accounts, targets, crds side
		webhooks                            map[string]webhookWatch // by group resource
	}
	local    struct{ namespaces, pods, autoscalers, events side }
	fixtures []fixture
	// guards says, by namespace, whether the agent's RoleBinding has its finalizer.
	guards sync.Map
	// admitting is held while a namespace is counted and made.
	admitting sync.Mutex

	queue     workqueue.TypedDelayingInterface[key]
	settled   *settledQueue // what queue is built on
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
		began: metav1.Now(), eventLimit: rate.NewLimiter(eventRate, eventBurst),
		resources: map[string]*resource{}, apiErrors: map[string]error{},
		Translator: translate.Translator{
			Mapper: origin.Mapper{Origin: cmp.Or(w.spec.Origin, home), Same: options.NamespaceMapping == config.MappingSame},
			Target: options.SyncTargetName, Home: home, Env: env, ClusterAccounts: w.spec.ServiceAccounts,
			Policy: translate.NamespacePolicy{Workspace: id.name.String(), PodSecurityLevel: w.spec.PodSecurityLevel, Labels: w.spec.NamespaceLabels},
		},
	}, nil
}

func (s *session) run(ctx context.Context) error {
	s.ctx, s.end = context.WithCancelCause(ctx)
	defer s.end(nil)
	s.settled = newSettledQueue()
	s.queue = workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[key]{Queue: s.settled})
	context.AfterFunc(s.ctx, s.queue.ShutDown)

	if err := s.findFixtures(); err != nil {
		return err
	}
	s.prepareWatches()
	if err := s.claimTarget(s.ctx); err != nil {
		return err
	}
	s.served, s.servedOrigin = s.id, s.Origin
	s.expiries.clear()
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
		if s.options.Gateway != "" {
			go s.keepTunnels()
		}
		s.enqueueEverything()
		s.work()
	}
	reporter.Wait()
	return context.Cause(s.ctx)
}

func (s *session) prepareWatches() {
	listed := func(err error) { s.upstreamListed("", err) }
	s.upstream.namespaces = newSide(s.server, namespaces, watch.Config{Scopes: s.namespaceScopes(), Changed: s.namespaceChanged, Listed: listed})
	s.upstream.accounts = newSide(s.server, serviceAccounts, watch.Config{Scopes: s.upstreamScopes(), Changed: s.accountChanged, Listed: listed})
	s.upstream.targets = newSide(s.server, api.SyncTargets, watch.Config{Scopes: []watch.Scope{byName(s.Target)}, Changed: s.targetChanged, Listed: listed})
	s.upstream.crds = newSide(s.server, crds, watch.Config{
		MetadataOnly: true, Scopes: s.cluster.apis.crdScopes(s.narrowed(), true), Changed: s.crdChanged, Listed: listed,
	})
}

func (s *session) watchCluster() {
	s.local.namespaces = s.cluster.watch(s.ctx, s, namespaces)
	s.local.pods = s.cluster.watch(s.ctx, s, pods)
	s.local.autoscalers = s.cluster.watch(s.ctx, s, autoscalers)
	if s.cluster.apis.relaysEvents() {
		s.local.events = s.cluster.watch(s.ctx, s, events)
	}
	for i, f := range s.fixtures {
		s.fixtures[i].objects = s.cluster.watch(s.ctx, s, f.resource)
	}
}

// foundations returns the caches that any pass may ask.
func (s *session) foundations() (upstream, local []side) {
	upstream = []side{s.upstream.namespaces, s.upstream.accounts, s.upstream.targets}
	local = []side{s.local.namespaces, s.local.pods, s.local.autoscalers}
	for _, f := range s.fixtures {
		local = append(local, f.objects)
	}
	for _, name := range []string{configMaps.Resource, secrets.Resource} {
		if r := s.resource(name); r != nil {
			upstream, local = append(upstream, r.originals), append(local, r.copies)
		}
	}
	return upstream, local
}

// founded reports whether the foundations have been listed for a namespace. Until then its passes do nothing.
func (s *session) founded(namespace string) bool {
	upstream, local := s.foundations()
	unlisted := func(namespace string) func(side) bool { return func(c side) bool { return !c.Filled(namespace) } }
	return s.cluster.nameServersKnown.Load() && !slices.ContainsFunc(upstream, unlisted(namespace)) && !slices.ContainsFunc(local, unlisted(s.Map(namespace)))
}

// startWatches reports whether the Namespaces, which decide what is worth caching, were listed before the
// session ended.
func (s *session) startWatches() bool {
	for _, own := range []side{s.upstream.namespaces, s.upstream.accounts, s.upstream.targets, s.upstream.crds} {
		own.Start(s.ctx)
	}
	s.startDependencies()
	s.watchWebhooks()
	for !s.upstream.namespaces.Filled("") {
		if !sleep(s.ctx, 20*time.Millisecond) {
			return false
		}
	}
	return true
}
