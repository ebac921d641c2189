package syncer

import (
	"bytes"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/version"
)

// Files are polled, since a Secret's volume swaps folders in a way that notifications handle badly.
const fileInterval = 2 * time.Second

// All workspaces together list this many resources at a time, not counting one that has taken listTime.
const (
	listsAtOnce = 32
	listTime    = 2 * time.Second
)

// agent keeps one workspace running for each kubeconfig that its options name.
type agent struct {
	options    Options
	cluster    *cluster
	metrics    *metrics.Metrics
	notices    *notice.Board
	lists      *pace.Lobby
	statuses   report.Turns
	workloadCA atomic.Pointer[[]byte]
	// filled tells that the folder of credentials may have changed.
	filled <-chan struct{}

	mu         sync.Mutex
	workspaces map[string]*connection // by Workspace.String
	running    sync.WaitGroup
	fail       context.CancelCauseFunc
}

// newAgent reads every file, so that a mistake in one ends the agent before it has done anything.
func newAgent(ctx context.Context, p *process) (*agent, error) {
	options := p.options
	a := &agent{options: options, metrics: p.metrics, filled: p.filled, notices: notice.New(klog.FromContext(ctx)), workspaces: map[string]*connection{}}
	a.lists, a.statuses = pace.NewLobby(listsAtOnce, listTime), report.NewTurns()
	specs, err := config.ListEachWorkspace(options)
	if err != nil {
		return nil, err
	}
	for _, spec := range specs {
		w, err := a.open(ctx, spec)
		// One bad file among many must not keep the other workspaces down. reload reports it.
		if err != nil && options.SingleWorkspace() {
			return nil, err
		} else if err == nil {
			a.workspaces[spec.String()] = w
		}
	}
	if _, err := options.ListWorkspaces(); err != nil && len(a.workspaces) == 0 {
		return nil, err
	}
	if options.GatewayCAFile != "" {
		if _, err := connect.ReadCA("--gateway-ca-file", options.GatewayCAFile); err != nil {
			return nil, err
		}
	}
	_, err = a.readWorkloadCA()
	return a, err
}

func (a *agent) allWorkspaces() []*connection {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.workspaces))
}

func (a *agent) run(parent context.Context) error {
	klog.FromContext(parent).Info("Starting", "version", version.String(), "target", a.options.SyncTargetName)
	ctx, fail := context.WithCancelCause(parent)
	a.fail = fail
	a.running.Go(func() { a.cluster.run(ctx) })
	for _, w := range a.workspaces {
		a.start(ctx, w)
	}
	for ctx.Err() == nil {
		a.reload(ctx)
		select {
		case <-ctx.Done():
		case <-a.filled:
		case <-time.After(fileInterval):
		}
	}
	a.running.Wait()
	if parent.Err() != nil {
		klog.FromContext(parent).Info("Stopped")
		return nil
	}
	return context.Cause(ctx)
}

func (a *agent) start(ctx context.Context, w *connection) {
	ctx, w.stop = context.WithCancel(ctx)
	a.cluster.origins.set(w, "")
	a.running.Go(func() { w.run(ctx) })
}

// reload takes up changed credentials and CAs, and workspaces that came or went.
func (a *agent) reload(ctx context.Context) {
	a.mu.Lock()
	defer a.mu.Unlock()
	newCA, err := a.readWorkloadCA()
	if err != nil {
		a.notices.Post(err)
	}
	specs, err := config.ListEachWorkspace(a.options)
	if err != nil {
		a.notices.Post(err)
		return
	}
	listed := make(map[string]Workspace, len(specs))
	for _, spec := range specs {
		listed[spec.String()] = spec
	}
	for name, w := range a.workspaces {
		if !reflect.DeepEqual(listed[name], w.spec) || !w.reload(ctx, newCA) {
			w.log.Info("Leaving the workspace; its copies stay")
			w.stop()
			delete(a.workspaces, name)
		}
	}
	for name, spec := range listed {
		if a.workspaces[name] != nil {
			continue
		}
		if w, err := a.open(ctx, spec); err != nil {
			a.notices.Post(err)
		} else {
			a.workspaces[name] = w
			a.start(ctx, w)
		}
	}
}

func (a *agent) readWorkloadCA() (changed bool, err error) {
	file, _ := a.options.PodsCAFile()
	if file == "" {
		return false, nil
	}
	ca, err := connect.ReadCA("--workload-ca-file", file)
	if old := a.workloadCA.Load(); err != nil || old != nil && bytes.Equal(*old, ca) {
		return false, err
	}
	a.workloadCA.Store(&ca)
	return true, nil
}

// sleep reports whether the context has outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
