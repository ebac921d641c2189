package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/forward"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// warmUp is how long after its start an agent may lack a route only because its caches are not filled.
	warmUp      = 30 * time.Second
	dialTimeout = 10 * time.Second
	// idleTimeout is shorter than that of common webhook servers, so that they close no connection under a call.
	idleTimeout     = time.Minute
	idleConnections = 8
)

// Handler answers at tunnel.CallPath.
type Handler struct {
	routes  *Routes
	pods    workspace.Endpoints
	cluster *connect.Server
	metrics *metrics.Metrics
	target  string
	started time.Time
	// redirector is the agent's own hook, and redirectorTail the end of its address.
	redirector     reviewer
	redirectorTail string
}

// NewHandler returns one that serves the routes of those controllers.
func NewHandler(views *workspace.Views, reporter *report.Reporter, c *Controllers) *Handler {
	return &Handler{
		routes: c.Routes, pods: workspace.NewEndpoints(views), cluster: views.Cluster.Server, metrics: reporter.Metrics, target: views.Target.Name, started: time.Now(),
		redirector: redirection{c.shared, c.Conversions.services}.review, redirectorTail: c.addresses.OfRedirector().Tail,
	}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began, tail := time.Now(), r.Header.Get(tunnel.HeaderTail)
	if hmac.Equal([]byte(tail), []byte(h.redirectorTail)) {
		h.redirector.ServeHTTP(w, r)
		return
	}
	route := h.find(r, tail)
	if route == nil {
		tunnel.RefuseCall(w, "the agent of the cluster %s serves no webhook at this address", h.target)
		h.metrics.Called(metrics.Refused, began)
		return
	}
	err := tunnel.PassCall(w, r, route.transport, func(out *http.Request) {
		out.URL.Scheme, out.URL.Host, out.URL.Path = "https", fmt.Sprint(route.Host(), ":", route.Port), route.Path
	})
	if err != nil {
		tunnel.FailCall(w, "the Service %s in the cluster %s does not answer: %v", route.Service, h.target, err)
		h.metrics.Called(metrics.Unanswered, began)
		return
	}
	h.metrics.Called(metrics.Answered, began)
}

// find gives the caches of an agent that has just started a moment, since a tunnel opens before they are filled.
func (h *Handler) find(r *http.Request, tail string) (found *route) {
	ctx, cancel := context.WithTimeout(r.Context(), tunnel.PatienceOf(r))
	defer cancel()
	await(ctx, func() bool {
		found = h.routes.find(tail, h.transportTo)
		return time.Since(h.started) > warmUp || found != nil && h.pods.Listed(found.Service.Namespace) == nil
	})
	return found
}

func (h *Handler) transportTo(d destination) *http.Transport {
	return &http.Transport{
		DialTLSContext:  func(ctx context.Context, _, _ string) (net.Conn, error) { return h.dial(ctx, d) },
		IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: idleConnections, DisableCompression: true,
	}
}

func (h *Handler) dial(ctx context.Context, d destination) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	to, err := h.pods.Pick(ctx, d.Service.Namespace, d.Service.Name, intstr.FromInt32(d.Port))
	if err != nil {
		return nil, err
	}
	plain, err := forward.Dial(ctx, h.cluster, to.Pod.Namespace, to.Pod.Name, to.Port)
	if err != nil {
		return nil, fmt.Errorf("its Pod %s: %w", to.Pod.Name, err)
	}
	secured := tls.Client(plain, &tls.Config{ServerName: d.Host(), RootCAs: h.routes.roots(d)})
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, fmt.Errorf("its Pod %s: %w", to.Pod.Name, err)
	}
	return secured, nil
}
