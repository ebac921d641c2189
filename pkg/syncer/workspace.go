package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/publish"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// longestRetry bounds the pause after a server has failed, and so the time to notice that it is back.
const longestRetry = 3 * time.Second

// startingDenial is how long a kcp that is starting may deny all access.
const startingDenial = 10 * time.Second

func newRetry() *wait.Backoff {
	return &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.3, Steps: math.MaxInt32, Cap: longestRetry}
}

// workspace is one kubeconfig. It runs one session after another, since what its URL leads to can be
// deleted, rebuilt or restored while the agent runs.
type workspace struct {
	agent     *agent
	spec      Workspace
	server    *connect.Server
	publisher *publish.Publisher
	log       klog.Logger
	notices   *notice.Board
	stop      context.CancelFunc

	current  atomic.Pointer[session]
	failure  atomic.Pointer[error] // why the last session ended, or did not start
	expiries expiries
	// served is the workspace that the latest session reached, and servedOrigin its origin.
	served       workspaceID
	servedOrigin string
	lostSince    time.Time
	// releaseOrigin takes the workspace out of the cluster's origins.
	releaseOrigin func()
}

// workspaceID tells a workspace from any other, and from one that was rebuilt in its place.
type workspaceID struct {
	name             logicalcluster.Name
	defaultNamespace types.UID
}

func (a *agent) open(ctx context.Context, spec Workspace) (*workspace, error) {
	server, err := connect.Open(connect.Source{
		Side: connect.Upstream, Kubeconfig: spec.Kubeconfig, Context: spec.Context, Path: spec.Path,
		QPS: a.options.QPS, Burst: a.options.Burst,
	})
	if err != nil {
		return nil, err
	}
	log := klog.FromContext(ctx).WithValues("workspace", spec.String())
	return &workspace{agent: a, spec: spec, server: server, log: log, notices: notice.New(log)}, nil
}

func (w *workspace) run(ctx context.Context) {
	defer w.server.Close()
	defer func() { w.releaseOrigin() }()
	ctx = klog.NewContext(ctx, w.log)
	for retry := newRetry(); ; {
		err := w.serve(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.As(err, new(nameInUse)) && w.served == workspaceID{} && w.agent.options.SingleWorkspace():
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

// serve runs one session, and says why it could not start or has ended.
func (w *workspace) serve(ctx context.Context) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	if w.served != id && w.served != (workspaceID{}) {
		w.notices.Post(fmt.Errorf("%w. To adopt them, set origin: %q in the config file; to remove them, run: %s", errReplaced, w.servedOrigin, w.cleanUp()))
	}
	s, err := newSession(w, id)
	if err != nil {
		return err
	}
	w.holdOrigin(s.Origin)
	select {
	case <-w.agent.cluster.ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	if w.publisher, err = publish.New(w.agent.cluster.source, w.server.Config, w.server.HTTP); err != nil {
		return err
	}
	return s.run(ctx)
}

func (w *workspace) holdOrigin(origin string) {
	if w.releaseOrigin != nil {
		defer w.releaseOrigin()
	}
	w.releaseOrigin = w.agent.cluster.origins.hold(origin)
}

func (w *workspace) identify(ctx context.Context) (workspaceID, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ns, err := w.server.Metadata.Resource(namespaces).Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
	if err != nil {
		return workspaceID{}, unreadable{err}
	}
	id := workspaceID{name: logicalcluster.From(ns), defaultNamespace: ns.UID}
	if id.name.Empty() {
		return id, fmt.Errorf("upstream: %s is not a kcp workspace: check --from-kubeconfig", w.server.Config.Host)
	}
	return id, nil
}

// unreadable is a failure to read a workspace's default Namespace, which every workspace has.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

func (w *workspace) explain(err error) error {
	lost := (errors.As(err, new(unreadable)) && denied(err) || errors.Is(err, errWorkspaceDeleting)) && w.served != workspaceID{}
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

func (w *workspace) cleanUp() string {
	return fmt.Sprintf("syncer unregister %s --to-kubeconfig FILE --origin %s", w.agent.options.SyncTargetName, w.servedOrigin)
}

// health says why the workspace does not sync in full.
func (w *workspace) health() error {
	if s := w.current.Load(); s != nil {
		return s.health()
	}
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return fmt.Errorf("the workspace of %s has not answered yet", w.spec)
}

// reload takes up changes to the files. It reports whether the URL is still the same.
func (w *workspace) reload(newWorkloadCA bool) bool {
	change, err := w.server.Reload()
	if err != nil {
		w.notices.Post(err)
	}
	if s := w.current.Load(); s != nil && (change == connect.CAChanged || newWorkloadCA) {
		s.enqueueAll(secrets.Resource)
		s.enqueueAll(configMaps.Resource)
	}
	return change != connect.Moved
}

// endpoint says how Pods reach the workspace.
func (w *workspace) endpoint(name logicalcluster.Name) kubeconfig.Endpoint {
	workloadServer := w.agent.options.WorkloadServer
	base, _, _ := strings.Cut(cmp.Or(workloadServer, w.server.Config.Host), "/clusters/")
	e := kubeconfig.Endpoint{URL: strings.TrimRight(base, "/") + name.Path().RequestPath(), CA: w.server.CA()}
	if workloadServer == "" {
		e.ServerName = w.server.ServerName()
	}
	if ca := w.agent.workloadCA.Load(); ca != nil {
		e.CA = *ca
	}
	return e
}
