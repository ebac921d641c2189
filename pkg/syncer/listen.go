package syncer

import (
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/probe"
	"github.com/kcp-syncer/syncer/internal/metrics"
)

// listen serves the probes and the metrics until stop is called. Any workspace's Pod may reach an address that is not a
// loopback one, so there they name no workspace to a stranger. The caller's own address proves nothing, since a mesh's
// sidecar calls from the loopback for everyone.
func (p *process) listen(ctx context.Context) (stop func(), _ error) {
	o := &p.options
	if isLoopback(o.Listen) {
		everyone := func(*http.Request) bool { return true }
		return probe.Serve(o.Listen, probe.Routes{Ready: p.ready, Metrics: p.metrics.Handler(everyone), Pprof: o.Pprof})
	}
	anonymous, err := connect.Open(connect.Source{Side: connect.Cluster, Kubeconfig: o.ToKubeconfig, Context: o.ToContext, Anonymous: true})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, anonymous.Close)
	go keepCredential(ctx, anonymous) // It has none, but the cluster's CA may change.
	readers := metrics.NewReaders(anonymous.REST, o.AgentNamespace)
	return probe.Serve(o.Listen, probe.Routes{Ready: p.readyWithoutCause, Metrics: p.metrics.Handler(readers.Include), Pprof: o.Pprof})
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address) // Listening reports a malformed one.
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// readyWithoutCause leaves out the cause, which names a workspace and its address.
func (p *process) readyWithoutCause() error {
	if p.ready() != nil {
		return errors.New("not ready: the log has the cause")
	}
	return nil
}
