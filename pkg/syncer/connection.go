package syncer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/restore"
	"github.com/kcp-syncer/syncer/internal/sync/token"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// startingDenial is how long a kcp that is starting may deny all access, where a front proxy hides that it is not ready.
const startingDenial = 10 * time.Second

func newRetry() *wait.Backoff {
	return &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.3, Steps: math.MaxInt32, Cap: queue.ServerRetry}
}

// connection is one kubeconfig. It runs one session after another, since what its URL leads to can be
// deleted, rebuilt or restored while the agent runs.
type connection struct {
	agent   *agent
	spec    Workspace
	server  *connect.Server
	log     klog.Logger
	notices *notice.Board
	stop    context.CancelFunc

	current  atomic.Pointer[session]
	failure  atomic.Pointer[error] // why the last session ended, or did not start
	expiries token.Expiries
	history  restore.Memory
	// served is the workspace that the latest session reached, and servedOrigin its origin.
	served       workspace.WorkspaceID
	servedOrigin string
	lostSince    time.Time
}

func (a *agent) open(ctx context.Context, spec Workspace) (*connection, error) {
	server, err := connect.Open(connect.Source{
		Side: connect.Upstream, Kubeconfig: spec.Kubeconfig, Context: spec.Context, Path: spec.Path,
		QPS: a.options.QPS, Burst: a.options.Burst,
	})
	if err != nil {
		return nil, err
	}
	server.Recovery = watch.NewRecovery(server.Probe, a.lists)
	log := klog.FromContext(ctx).WithValues("workspace", spec.String())
	return &connection{agent: a, spec: spec, server: server, log: log, notices: notice.New(log)}, nil
}

func (w *connection) run(ctx context.Context) {
	defer w.server.Close()
	defer w.agent.cluster.origins.remove(w)
	ctx = klog.NewContext(ctx, w.log)
	for retry := newRetry(); ; {
		err := w.runSession(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.As(err, new(workspace.NameInUse)) && w.served == workspace.WorkspaceID{} && w.agent.options.SingleWorkspace():
			w.agent.fail(err)
			return
		}
		err = w.explain(err)
		w.failure.Store(&err)
		w.notices.Post(err)
		if !sleep(ctx, retry.Step()) {
			return
		}
	}
}

func (w *connection) identify(ctx context.Context) (workspace.WorkspaceID, error) {
	ctx, cancel := context.WithTimeout(ctx, queue.Timeout)
	defer cancel()
	id, err := workspace.Identify(ctx, w.server)
	if err != nil {
		return id, unreadable{w.server.Excuse(ctx, err)}
	}
	return id, nil
}

// unreadable is a failure to identify a workspace.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

func (w *connection) explain(err error) error {
	lost := (errors.As(err, new(unreadable)) && connect.Denied(err) || errors.Is(err, workspace.ErrWorkspaceDeleting)) && w.served != workspace.WorkspaceID{}
	if !lost {
		w.lostSince = time.Time{}
	} else if w.lostSince.IsZero() {
		w.lostSince = time.Now()
	}
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("upstream: %s has no such workspace, or that lacks its APIs (404): check the workspace's path", w.server.Config.Host)
	}
	if err = w.server.Explain(err); !lost || time.Since(w.lostSince) < startingDenial {
		return err
	}
	return fmt.Errorf("lost the workspace, and its copies stay: %w. If it is gone for good, clean the cluster with: %s", err, w.cleanUp())
}

func (w *connection) cleanUp() string {
	return fmt.Sprintf("syncer unregister %s --to-kubeconfig FILE --origin %s", w.agent.options.SyncTargetName, w.servedOrigin)
}

// health says why the workspace does not sync.
func (w *connection) health() error {
	if c := w.current.Load(); c != nil {
		return c.views.Health.Err()
	}
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return fmt.Errorf("the workspace of %s has not answered yet", w.spec)
}

// reload takes up changes to the files. It reports whether the URL is still the same.
func (w *connection) reload(ctx context.Context, newWorkloadCA bool) bool {
	change := reload(ctx, w.server, w.notices)
	if c := w.current.Load(); c != nil && (change == connect.CAChanged || newWorkloadCA) {
		c.syncer.EndpointChanged()
	}
	return change != connect.Moved
}

// endpoint says how Pods reach it.
func (w *connection) endpoint(id workspace.WorkspaceID) kubeconfig.Endpoint {
	e := id.Upstream(w.server, w.agent.options.SyncTargetName).ForPods(w.agent.options)
	if ca := w.agent.workloadCA.Load(); ca != nil {
		e.CA = *ca
	} else if _, own := w.agent.options.PodsCAFile(); !own || len(e.CA) == 0 {
		e.CA = connect.SystemRoots()
	}
	return e
}
