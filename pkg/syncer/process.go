package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/leader"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/metrics"
)

// process is one replica. It runs an agent for as long as it leads, and answers probes throughout.
type process struct {
	options  Options
	server   *connect.Server // the cluster
	metrics  *metrics.Metrics
	election *leader.Election // nil without one
	leading  atomic.Bool
	agent    atomic.Pointer[agent]
	// former is the agent of the last term that has ended.
	former *agent
	// filled spares a new workspace the wait for the next look at the files.
	filled chan struct{}
}

func (p *process) run(ctx context.Context) (err error) {
	o := &p.options
	p.metrics, p.filled = metrics.New(p.workspaceStates), make(chan struct{}, 1)
	if o.CredentialsDir != "" {
		if err := os.MkdirAll(o.CredentialsDir, 0o700); err != nil {
			return fmt.Errorf("--credentials-dir: %w: choose a folder that the agent can write", err)
		}
	}
	// A standby too must find out now that a file is wrong, and not when it is needed.
	if _, err := newAgent(ctx, p); err != nil {
		return err
	}
	p.server, err = connect.Open(connect.Source{Side: connect.Cluster, Kubeconfig: o.ToKubeconfig, Context: o.ToContext, QPS: o.QPS, Burst: o.Burst})
	if err != nil {
		return err
	}
	defer p.server.Close()
	if o.LeaderElect {
		if p.election, err = leader.New(ctx, p.server, o.AgentNamespace, api.InstallName(o.SyncTargetName)); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if o.Listen != "" {
		stop, err := p.listen(ctx)
		if err != nil {
			return err
		}
		defer stop()
	}
	go keepCredential(ctx, p.server)
	if p.election != nil {
		err = p.election.Run(ctx, p.lead)
	} else {
		err = p.lead(ctx)
	}
	if err == nil && p.former != nil {
		reportStop(ctx, p.former, p.election)
	}
	return err
}

func (p *process) lead(ctx context.Context) error {
	p.leading.Store(true)
	defer p.leading.Store(false)
	o := &p.options
	if o.CredentialsDir == "" {
		return p.runAgent(ctx)
	}
	var keeping sync.WaitGroup
	defer keeping.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	keeper := credentials.New(ctx, credentials.Config{
		Cluster: p.server, Namespace: o.AgentNamespace, Target: o.SyncTargetName, Dir: o.CredentialsDir, Now: time.Now,
		Changed: func() {
			select {
			case p.filled <- struct{}{}:
			default:
			}
		},
	})
	keeping.Go(func() { keeper.Run(ctx) })
	// Until then the folder may hold credentials that were withdrawn after an earlier term.
	select {
	case <-keeper.Filled():
		return p.runAgent(ctx)
	case <-ctx.Done():
		return nil
	}
}

func (p *process) runAgent(ctx context.Context) error {
	a, err := newAgent(ctx, p)
	if err != nil {
		return err
	}
	a.cluster = newCluster(ctx, &a.options, p.server)
	p.agent.Store(a)
	p.metrics.Leader.Set(1)
	defer func() { p.former = p.agent.Swap(nil) }()
	defer p.metrics.Leader.Set(0)
	return a.run(ctx)
}

// keepCredential takes up changes to the files of the cluster's kubeconfig.
func keepCredential(ctx context.Context, cluster *connect.Server) {
	notices := notice.New(klog.FromContext(ctx))
	for sleep(ctx, fileInterval) {
		if reload(ctx, cluster, notices) == connect.Moved {
			notices.Post(errors.New("cluster: its kubeconfig now has another URL: restart the agent to use it"))
		}
	}
}

// reload takes up changes to a server's files, and logs what is wrong with them.
func reload(ctx context.Context, server *connect.Server, notices *notice.Board) connect.Change {
	change, err := server.Reload()
	if err != nil {
		notices.Post(err)
	}
	if change == connect.Token {
		go func() {
			if err := server.Verify(ctx); apierrors.IsUnauthorized(err) {
				notices.Post(err)
			}
		}()
	}
	return change
}

// ready is true of a standby that could take over, and of a leader that syncs at least one of its
// workspaces: one that is broken must not hold up a rollout for all.
func (p *process) ready() error {
	a := p.agent.Load()
	switch {
	case a == nil && p.election != nil && !p.leading.Load():
		return p.election.Trouble()
	case a == nil:
		return errors.New("starting")
	}
	select {
	case <-a.cluster.ready:
	default:
		return errors.New("the cluster has not answered yet")
	}
	var first error
	for _, w := range a.allWorkspaces() {
		err := w.health()
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (p *process) workspaceStates() []metrics.Workspace {
	a := p.agent.Load()
	if a == nil {
		return nil
	}
	var states []metrics.Workspace
	for _, w := range a.allWorkspaces() {
		state := metrics.Workspace{Name: w.spec.String(), NextExpiry: w.expiries.First(), CredentialExpiry: credentials.Expiry(w.spec.Kubeconfig, w.spec.Context)}
		if c := w.current.Load(); c != nil {
			c.measure(&state)
		}
		states = append(states, state)
	}
	return states
}
