// Package nameserver is the name server that an agent's workspaces share. It listens at the port to which each one's Service
// leads, and there answers by that workspace's rules. It needs neither the agent nor kcp, and keeps its ports while the
// cluster's API server is away.
package nameserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	nameserver "github.com/kcp-syncer/syncer/internal/dns"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/probe"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/names"
)

// lameDuck is how long it goes on answering when it is told to stop, until the Services no longer lead here.
const lameDuck = 5 * time.Second

// Options say whose name server it is.
type Options struct {
	Target, Namespace string
	// Kubeconfig is the cluster's, and empty inside it.
	Kubeconfig  string
	Domain      string
	Passthrough []string
	// Forward has the addresses of the cluster's DNS. Without any, they are those of /etc/resolv.conf.
	Forward []string
	// Listen is the address of the probes. Questions are taken at its host too.
	Listen string
}

// Run serves until the context has ended.
func Run(ctx context.Context, o Options) error {
	host, err := o.complete()
	if err != nil {
		return err
	}
	cluster, err := connect.Open(connect.Source{Side: connect.Cluster, Kubeconfig: o.Kubeconfig})
	if err != nil {
		return err
	}
	defer cluster.Close()
	p := &ports{Options: o, host: host, services: nameserver.NewServices(ctx, cluster, o.Namespace), open: map[int]*port{}}
	defer p.closeAll()
	notices, listed := notice.New(klog.FromContext(ctx)), atomic.Bool{}
	work := queue.New(queue.Config[int, struct{}]{Reconcile: p.reconcile, LongestRetry: queue.ServerRetry, Report: func(_ int, result queue.Result) {
		if result.Err != nil {
			notices.Post(result.Err)
		}
	}})
	p.services.Changes.Add(ctx, func(backend names.Backend) {
		if backend.Pods == api.SharedDNS(o.Target) {
			work.Add(backend.Port)
		}
	})
	p.services.OnList(ctx, func(err error) {
		if listed.CompareAndSwap(false, err == nil); err != nil {
			notices.Post(cluster.Explain(err))
		}
	})
	var ready atomic.Bool
	stop, err := probe.Serve(o.Listen, probe.Routes{Ready: func() error {
		// Once it is, it stays so: one workspace's trouble must not take it from all.
		if load := work.Load(); !ready.Load() && (!listed.Load() || load.Queued+load.Running > 0) {
			return errors.New("it has yet to open the workspaces' ports")
		}
		ready.Store(true)
		return nil
	}})
	if err != nil {
		return err
	}
	defer stop()
	p.services.Start(ctx)
	go keepCredential(ctx, cluster, notices)
	work.Run(ctx)
	time.Sleep(lameDuck)
	return nil
}

func (o *Options) complete() (host string, err error) {
	for _, namespace := range o.Passthrough {
		if problems := validation.IsDNS1123Label(namespace); problems != nil {
			return "", fmt.Errorf("--dns-passthrough %q: %s", namespace, problems[0])
		}
	}
	if host, _, err = net.SplitHostPort(o.Listen); err != nil {
		return "", fmt.Errorf("--listen: %w", err)
	} else if len(o.Forward) > 0 {
		return host, nil
	}
	system, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil || len(system.Servers) == 0 {
		return "", errors.Join(errors.New("/etc/resolv.conf does not name the cluster's DNS: give --forward"), err)
	}
	for _, server := range system.Servers {
		o.Forward = append(o.Forward, net.JoinHostPort(server, system.Port))
	}
	return host, nil
}

// keepCredential takes up the token that the kubelet renews.
func keepCredential(ctx context.Context, cluster *connect.Server, notices *notice.Board) {
	wait.UntilWithContext(ctx, func(context.Context) {
		if _, err := cluster.Reload(); err != nil {
			notices.Post(err)
		}
	}, time.Minute)
}
