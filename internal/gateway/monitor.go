package gateway

import (
	"fmt"
	"net"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kcp-syncer/syncer/internal/kube/probe"
)

// monitor has the gateway's own Prometheus metrics. Their names and labels are kept for good.
type monitor struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	judged   prometheus.Counter
}

func newMonitor(open *tunnels) monitor {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "kcp_syncer_gateway_tunnels", Help: "Pairs of a workspace and a cluster that have a tunnel to this replica.",
	}, func() float64 { return float64(open.count()) })
	return monitor{registry, promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kcp_syncer_gateway_requests_total", Help: "The number of requests that have ended. The listener is api or webhooks, and the code is the HTTP status.",
	}, []string{"listener", "code"}), promauto.With(registry).NewCounter(prometheus.CounterOpts{
		Name: "kcp_syncer_gateway_agents_asked_total", Help: "The number of times that an agent was asked to judge a write.",
	})}
}

func (m monitor) count(listener string, next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(prometheus.Labels{"listener": listener}), next)
}

// serve does nothing without an address.
func (m monitor) serve(address string) (stop func(), _ error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w: choose another address", err)
	}
	return probe.ServeOn(listener, probe.Routes{Ready: func() error { return nil }, Metrics: promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})}), nil
}
