// Package server is the name server that an agent's workspaces share. It listens at the port that each workspace's Service claims,
// and there answers by that workspace's rules. It needs neither the agent nor kcp, and keeps its ports while the cluster's API
// server is away.
package server

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/dns"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
)

// lameDuck is how long the server goes on answering when it is told to stop, until the Services no longer lead to it.
const lameDuck = 5 * time.Second

// Config says whose name server it is.
type Config struct {
	// Target and Namespace are the agent's.
	Target, Namespace string
	// Domain is the cluster's, and Passthrough lists its namespaces that keep their names.
	Domain      string
	Passthrough []string
	// Forward has the addresses of the cluster's DNS.
	Forward []string
	// Host is the address at which questions are taken. Empty means all.
	Host string
}

// Server follows the Services in the agent's namespace.
type Server struct {
	ports         *ports
	work          *queue.Queue[int, struct{}]
	listed, ready atomic.Bool
}

// New returns a Server that has no port open until Run.
func New(ctx context.Context, cluster *connect.Server, config Config, notices *notice.Board) *Server {
	services := dns.NewServices(ctx, cluster, config.Namespace)
	s := &Server{ports: &ports{Config: config, services: services, relayed: pace.NewShares[string](relayedByAll), open: map[int]*port{}}}
	s.work = queue.New(queue.Config[int, struct{}]{Reconcile: s.ports.reconcile, LongestRetry: queue.ServerRetry, Report: func(_ int, result queue.Result) {
		if result.Err != nil {
			notices.Post(result.Err)
		}
	}})
	services.OnClaim(ctx, func(backend dns.Backend) {
		if backend.Pods == api.SharedDNS(config.Target) {
			s.work.Add(backend.Port)
		}
	})
	services.OnList(ctx, func(err error) {
		if err != nil {
			notices.Post(cluster.Explain(err))
			return
		}
		s.listed.Store(true)
	})
	return s
}

// Ready returns nil once the server has tried to open every workspace's port. It then stays ready, so that one workspace's trouble
// does not take the server from all.
func (s *Server) Ready() error {
	if !s.ready.Load() && (!s.listed.Load() || s.busy()) {
		return errors.New("it has yet to open the workspaces' ports")
	}
	s.ready.Store(true)
	return nil
}

func (s *Server) busy() bool {
	load := s.work.Load()
	return load.Queued+load.Running > 0
}

// Run serves until shortly after the context has ended.
func (s *Server) Run(ctx context.Context) {
	defer s.ports.closeAll()
	s.ports.services.Start(ctx)
	s.work.Run(ctx)
	time.Sleep(lameDuck)
}
