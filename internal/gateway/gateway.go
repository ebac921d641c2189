// Package gateway stands in front of kcp and adds what that lacks: the subresources of Pods, the clusters' OpenAPI and
// metrics, and kcp's calls of webhooks, through tunnels that agents dial; and what a built-in kind takes and a CRD does not.
//
// It has no credential and stores nothing. Every question that it asks kcp carries the caller's own token.
package gateway

import (
	"context"
	"net/http"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
)

// newChain lists the handlers, each of which answers a request or passes it to the next. A request meets the
// last one first. The tunnels end with the context.
func newChain(ctx context.Context, o Options, kcp *upstream, replica tunnel.Replica, open *tunnels, callback *currentCallback) http.Handler {
	var h http.Handler = kcp.proxy()
	agents := locator{kcp: kcp, tunnels: open, shares: pace.NewShares[logicalcluster.Name](maxStreams), log: klog.FromContext(ctx)}
	h = before(h,
		podStreams{agents},
		evictions{agents},
		podEdits{agents, tunnel.EphemeralContainers, ephemeralContainers},
		podEdits{agents, tunnel.Resize, containerSizes},
		proxies{agents},
		scales{kcp},
		deletions{kcp},
		looseWrites{kcp},
		patchMerger{kcp},
	)
	h = before(h, statusMetadata{next: h})
	h = allocations{next: h, kcp: kcp, tunnels: open}
	h = applies{next: h, kcp: kcp}
	h = policyBindings{next: h, kcp: kcp}
	h = wholeRows{next: h, kcp: kcp}
	h = oldAutoscalers{next: h, kcp: kcp}
	h = shallowPatches{next: h}
	h = tableless{next: h}
	h = twinning{next: h, kcp: kcp, tunnels: open}
	h = podMetrics{h, agents}
	h = withDiscovery(h, agents)
	h = newReaders(h, readerLimits)
	h = &tunnelAcceptor{next: h, kcp: kcp, tunnels: open, replica: replica, callback: callback, lifetime: ctx}
	h = bearerSpeller{next: h}
	h = certificateRefuser{next: h}
	h = health{next: h, webhooks: o.Webhooks.Listen != ""}
	return h
}

// health answers whatever the state of kcp.
type health struct {
	next     http.Handler
	webhooks bool
}

func (h health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != tunnel.HealthPath {
		h.next.ServeHTTP(w, r)
	} else if h.webhooks {
		w.Header().Set(tunnel.HeaderWebhooks, "true")
	}
}
