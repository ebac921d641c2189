// Package home is the agent's link to its home: the workspace in which an administrator has registered the cluster once, for all
// workspaces below a path. onboard is at the other end.
//
// The agent reads its orders there, and fetches each workspace's credential into a Secret in the cluster. From then on it serves
// that workspace like any other, so it needs neither the home nor onboard to go on.
package home

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
)

const (
	// fileInterval is the time between two looks at the home's kubeconfig.
	fileInterval = 2 * time.Second
	// firstAnswer is how long the workspaces wait for the home's orders when the agent starts.
	firstAnswer = 10 * time.Second
)

// Config is what the link needs of the agent.
type Config struct {
	Options   *config.Options
	Cluster   *connect.Server
	ClusterID string
	Discovery *publish.Discovery
	// Serves reports whether the agent is syncing the workspace of an origin.
	Serves func(origin string) bool
}

// Link follows the home for as long as the agent has a credential for one.
type Link struct {
	changes watch.Listeners[struct{}]
	current atomic.Pointer[mailboxView]
	known   chan struct{}
	// settle ends the wait of Known.
	settle func()
}

// New returns a Link that knows nothing until Run.
func New() *Link {
	l := &Link{known: make(chan struct{})}
	l.settle = sync.OnceFunc(func() { close(l.known) })
	return l
}

// Known is closed once the home has answered, or has had its time, or the agent is found to have none.
func (l *Link) Known() <-chan struct{} { return l.known }

// Follow tells a function of the home's switches for a workspace, now and until the context ends. They are nil for a workspace
// that is not from the home.
func (l *Link) Follow(ctx context.Context, workspace logicalcluster.Name, obey func(*api.Switches)) {
	var inOrder sync.Mutex
	tell := func() {
		inOrder.Lock()
		defer inOrder.Unlock()
		obey(l.current.Load().switchesFor(workspace.String()))
	}
	l.changes.Add(ctx, watch.Call[struct{}](tell))
	tell()
}

// Exports returns the export through which onboard brings a resource to the workspaces, or nothing.
func (l *Link) Exports(resource schema.GroupResource) apibinding.Export {
	return l.current.Load().exports(resource)
}

// Run works until the context ends.
func (l *Link) Run(ctx context.Context, c Config) {
	defer l.settle()
	if c.Options.CredentialsDir == "" {
		return
	}
	file, notices := filepath.Join(c.Options.CredentialsDir, credentials.HomeFile), notice.New(klog.FromContext(ctx).WithValues("workspace", "home"))
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		defer l.settle()
		if _, err := os.Stat(file); err != nil {
			if l.current.Swap(nil) != nil {
				l.changes.Notify(struct{}{})
			}
			return
		}
		server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: file})
		if err != nil {
			notices.Post(err)
			return
		}
		defer server.Close()
		l.follow(ctx, c, server, notices)
	}, fileInterval)
}

// follow returns when the credential has gone, or leads elsewhere.
func (l *Link) follow(ctx context.Context, c Config, server *connect.Server, notices *notice.Board) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	view := newMailboxView(ctx, server, c.Options.SyncTargetName, notices)
	l.current.Store(view)
	view.changes.Add(ctx, l.changes.Notify, func(struct{}) {
		if view.listed() == nil {
			l.settle()
		}
	})
	defer time.AfterFunc(firstAnswer, l.settle).Stop()

	heartbeat := newHeartbeat(ctx, c, view)
	fetcher := newFetcher(ctx, c, view, heartbeat)
	queues := queue.Group{heartbeat, fetcher, newOffers(ctx, c, view, heartbeat)}
	view.start(ctx)
	go wait.UntilWithContext(ctx, func(context.Context) {
		switch change, err := server.Reload(); {
		case err != nil || change == connect.Moved:
			stop()
		case change != connect.Unchanged:
			fetcher.addAll() // The workspaces' credentials follow the home's way to kcp.
		}
	}, fileInterval)
	queues.Run(ctx)
}

// newQueue returns one whose lasting failures go to the log.
func newQueue[K, M comparable](view *mailboxView, workers int, reconcile func(context.Context, K, *queue.Turn[M]) error) *queue.Queue[K, M] {
	return queue.New(queue.Config[K, M]{Reconcile: reconcile, Workers: workers, Report: func(_ K, result queue.Result) {
		if result.Lasting {
			view.notices.Post(result.Err)
		}
	}})
}
