// Package gateway stands in front of kcp and adds what that lacks: a Pod's log, exec, attach and portforward,
// and kcp's calls of webhooks, through tunnels that agents dial; and strategic merge patches where kcp cannot merge them.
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
func newChain(ctx context.Context, o Options, kcp *upstream, replica tunnel.Replica, open *tunnels, offers *offers) http.Handler {
	var h http.Handler = kcp.proxy()
	h = &patchMerger{next: h, kcp: kcp, always: o.AlwaysMerge}
	h = twinning{next: h, kcp: kcp, tunnels: open}
	h = &podStreams{next: h, kcp: kcp, tunnels: open, shares: pace.NewShares[logicalcluster.Name](maxStreams), log: klog.FromContext(ctx)}
	h = &tunnelAcceptor{next: h, kcp: kcp, tunnels: open, replica: replica, offers: offers, lifetime: ctx}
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

// certificateRefuser tells a caller who has only a client certificate why kcp would not know them.
type certificateRefuser struct{ next http.Handler }

func (h certificateRefuser) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" || r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		h.next.ServeHTTP(w, r)
		return
	}
	// kubectl starts with discovery, where it shows a server's words only if they are plain text, and never for a 401.
	http.Error(w, "the gateway cannot pass a client certificate on to kcp: use a token, such as one from kubectl create token", http.StatusForbidden)
}
