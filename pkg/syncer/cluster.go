package syncer

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/dns"
	"github.com/kcp-syncer/syncer/internal/home"
	"github.com/kcp-syncer/syncer/internal/isolation/ingress"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/placement/capacity"
	"github.com/kcp-syncer/syncer/internal/placement/fence"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/subresource"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// A changed setting rolls this many workloads at a time, half as many of one workspace, and waits this long at
// most for each.
const (
	rolloutsAtOnce = 6
	rolloutTimeout = 2 * time.Minute
)

// cluster is the physical cluster, as all workspaces share it.
type cluster struct {
	options     *Options
	server      *connect.Server
	notices     *notice.Board
	discovery   *publish.Discovery
	caches      *workspace.Caches
	nameServers *dns.Cluster
	home        *home.Link
	capacity    capacity.Tracker
	fence       fence.Fence
	origins     origins
	hostClaims  *ingress.Claims
	rollouts    *pace.Gate[workspace.Ref]
	streams     *pace.Shares[string]
	// sessions has, by origin, the workspace whose session runs.
	sessions sync.Map

	// ready is closed once id is set and the APIs have been looked up.
	ready chan struct{}
	id    string
}

func newCluster(ctx context.Context, options *Options, server *connect.Server) *cluster {
	c := &cluster{
		options: options, server: server, notices: notice.New(klog.FromContext(ctx)), ready: make(chan struct{}), home: home.New(),
		nameServers: dns.NewCluster(ctx, server, options.AgentNamespace),
		hostClaims:  ingress.NewClaims(server),
		rollouts:    pace.NewGate[workspace.Ref](rolloutsAtOnce, rolloutTimeout), streams: pace.NewShares[string](subresource.Limit),
	}
	c.discovery = publish.NewDiscovery(server, options, c.notices)
	c.caches = &workspace.Caches{
		Server: server, Options: options, Wanted: c.discovery.Wanted, Serves: c.origins.mayInclude, NotePod: capacity.NotePod, NoteIngress: ingress.Note, Start: c.startCache,
	}
	c.fence = fence.Fence{Server: server, Options: options, Wanted: c.discovery.Wanted, Serves: c.origins.mayInclude, Awaited: c.origins.awaited}
	return c
}

func (c *cluster) run(ctx context.Context) {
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
		c.capacity.WatchNodes(ctx, c.server)
	}
	c.nameServers.Start(ctx)
	close(c.ready)
	go c.fence.Run(ctx)
	go c.home.Run(ctx, home.Config{Options: c.options, Cluster: c.server, ClusterID: c.id, Discovery: c.discovery, Serves: c.serves})
	c.discovery.Run(ctx)
}

func (c *cluster) serves(origin string) bool {
	_, running := c.sessions.Load(origin)
	return running
}

func (c *cluster) identify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queue.Timeout)
	defer cancel()
	system, err := c.server.Metadata.Resource(workspace.Namespaces).Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return err
	}
	c.id = string(system.UID)
	return c.discovery.Look(ctx)
}

func (c *cluster) startCache(ctx context.Context, cache apply.Client) {
	cache.OnList(ctx, func(err error) {
		if apierrors.IsNotFound(err) {
			c.discovery.Trigger()
		} else if err != nil {
			c.notices.Post(c.server.Explain(err))
		}
	})
	if cache.Resource == workspace.Pods && !c.options.ExistingNamespaces {
		c.capacity.FollowPods(ctx, cache.Store)
	}
	cache.Start(ctx)
}
