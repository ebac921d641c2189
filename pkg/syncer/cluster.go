package syncer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/publish"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

// A changed setting rolls this many workloads at a time, and waits this long at most for each.
const (
	rolloutsAtOnce = 3
	rolloutTimeout = 2 * time.Minute
)

// cluster is the physical cluster, as all sessions share it.
type cluster struct {
	options  Options
	server   *connect.Server
	source   *publish.Source
	notices  *notice.Board
	rollouts *pace.Gate[rollout]
	apis     *apis
	capacity capacity
	origins  origins
	streams  tunnel.Slots

	nameServers      side
	nameServersKnown atomic.Bool

	// ready is closed once id is set and the APIs have been looked up.
	ready chan struct{}
	id    string

	mu       sync.RWMutex
	ctx      context.Context     // of run; the shared watches live in it
	sessions map[string]*session // by origin
	watches  map[watchID]*sharedWatch
}

type rollout struct {
	session *session
	key     key
}

// watchID has an origin only where the agent may watch no more than that workspace's namespaces.
type watchID struct {
	resource schema.GroupVersionResource
	origin   string
}

type sharedWatch struct {
	side
	users int
	stop  context.CancelFunc
}

func newCluster(ctx context.Context, options Options, server *connect.Server) (c *cluster, err error) {
	c = &cluster{
		options: options, server: server, notices: notice.New(klog.FromContext(ctx)), ready: make(chan struct{}), streams: make(tunnel.Slots, agentStreams),
		rollouts: pace.NewGate(rolloutsAtOnce, rolloutTimeout, func(r rollout) { r.session.queue.Add(r.key) }),
		sessions: map[string]*session{}, watches: map[watchID]*sharedWatch{},
	}
	c.apis = newAPIs(c)
	c.source, err = publish.NewSource(server.Config, server.HTTP)
	return c, err
}

func (c *cluster) run(ctx context.Context) {
	c.ctx = ctx
	for retry := newRetry(); ; {
		err := c.identify(ctx)
		if err == nil {
			break
		}
		if ctx.Err() == nil {
			c.notices.Post(c.server.Explain(err))
		}
		if !sleep(ctx, retry.Step()) {
			return
		}
	}
	if !c.options.ExistingNamespaces {
		c.capacity.follow(ctx, c.server)
	}
	c.followNameServers(ctx)
	close(c.ready)
	c.apis.follow(ctx)
}

func (c *cluster) identify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	system, err := c.server.Metadata.Resource(namespaces).Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return err
	}
	c.id = string(system.UID)
	return c.apis.lookUp(ctx)
}

// join routes the cluster's events for one origin to a session, until the context ends.
func (c *cluster) join(s *session) (leave func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if other := c.sessions[s.Origin]; other != nil {
		return nil, fmt.Errorf("upstream: %s already serves this workspace, or one with the origin %s: remove one of the two", other.spec, s.Origin)
	}
	c.sessions[s.Origin] = s
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.sessions, s.Origin)
	}, nil
}

func (c *cluster) allSessions() []*session {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.sessions))
}

// sessionOf returns the session to which a namespace of the cluster may belong, or nil.
func (c *cluster) sessionOf(namespace string) *session {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.options.NamespaceMapping == config.MappingSame {
		for _, only := range c.sessions {
			return only
		}
	}
	_, hash, _ := origin.Split(namespace)
	return c.sessions[hash]
}

// watch returns the one watch of a resource, which runs until the contexts of all its users have ended.
func (c *cluster) watch(user context.Context, s *session, resource schema.GroupVersionResource) side {
	id := watchID{resource: resource}
	if c.options.ExistingNamespaces {
		id.origin = s.Origin
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.watches[id]
	if w == nil {
		ctx, stop := context.WithCancel(c.ctx)
		w = &sharedWatch{side: c.newSide(s, resource), stop: stop}
		w.Start(ctx)
		c.watches[id] = w
	}
	w.users++
	context.AfterFunc(user, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if w.users--; w.users == 0 {
			w.stop()
			delete(c.watches, id)
		}
	})
	return w.side
}

func (c *cluster) newSide(s *session, resource schema.GroupVersionResource) side {
	name := resource.GroupResource().String()
	cfg := watch.Config{
		Selector: api.LabelOrigin,
		Scopes:   s.clusterScopes(inNamespace),
		Changed:  func(before, after *watch.Object) { c.changed(name, before, after) },
		Listed:   func(err error) { c.listed(name, err) },
	}
	if c.apis.all()[name].synced && resource != secrets && resource != configMaps {
		cfg.Trim = c.trim
	}
	if resource == pods || resource == autoscalers || resource == events || c.apis.all()[name].mirrored {
		// What the cluster's own controllers make has no origin label.
		cfg.Selector, cfg.Trim = "", c.trim
	}
	if resource == namespaces && c.options.ExistingNamespaces {
		cfg.Selector, cfg.Scopes = "", s.clusterScopes(byName)
	}
	return newSide(c.server, resource, cfg)
}

// trim keeps the content of objects in the namespaces of this agent's workspaces only.
func (c *cluster) trim(o *watch.Object) *watch.Object {
	_, hash, _ := origin.Split(o.Namespace)
	keep := c.origins.mayInclude(hash)
	if c.options.NamespaceMapping == config.MappingSame {
		s := c.sessionOf(o.Namespace)
		keep = s != nil && s.upstream.namespaces.Get("", o.Namespace) != nil
	}
	if keep || c.origins.mayInclude(o.Origin) {
		return o
	}
	return o.Metadata()
}

func (c *cluster) changed(resource string, before, after *watch.Object) {
	o := latest(before, after)
	namespace := o.Namespace
	if namespace == "" {
		namespace = o.Name
	}
	if s := c.sessionOf(namespace); s != nil {
		s.clusterChanged(resource, s.upstreamNamespace(namespace), before, after)
	}
}

func (c *cluster) listed(resource string, err error) {
	switch {
	case apierrors.IsNotFound(err):
		c.apis.stale.ring()
	case err != nil:
		c.notices.Post(c.server.Explain(err))
	}
	for _, s := range c.allSessions() {
		s.listed(resource, err)
	}
}

func latest(before, after *watch.Object) *watch.Object {
	if after != nil {
		return after
	}
	return before
}
