package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// webhookCalls sends a call to the second listener on to the agent that its path names. kcp
// presents no credential, so it is for that agent to check the secret in the rest of the path.
type webhookCalls struct{ tunnels *tunnels }

func (h webhookCalls) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch address, ok := webhook.ParseAddress(r.URL.EscapedPath()); {
	case !ok || r.Method != http.MethodPost:
		tunnel.RefuseCall(w, "this listener of the gateway takes nothing but kcp's calls of webhooks")
	case r.ContentLength > tunnel.MaxReview:
		tunnel.RefuseCall(w, "the review has more than %d MiB, which is the gateway's limit", tunnel.MaxReview>>20)
	default:
		h.pass(w, r, address)
	}
}

func (h webhookCalls) pass(w http.ResponseWriter, r *http.Request, address webhook.Address) {
	// kcp gives up first, and so it is kcp that words a timeout.
	ctx, cancel := context.WithTimeout(r.Context(), tunnel.TimeoutOf(r)+time.Second)
	defer cancel()
	patience := tunnel.PatienceOf(r)
	if address.IsOptional() {
		patience = 0
	}
	routes := h.tunnels.await(ctx, logicalcluster.Name(address.Workspace), []string{address.Target}, patience)
	if routes == nil {
		tunnel.FailCall(w, "the agent of the cluster %s is not connected to the gateway", address.Target)
		return
	}
	t := routes[0].tunnel
	if !t.Calls.Await(ctx) {
		tunnel.FailCall(w, "the cluster %s is busy with %d calls of webhooks", address.Target, tunnel.MaxCalls)
		return
	}
	defer t.Calls.Give()
	r = r.WithContext(ctx)
	r.Body = http.MaxBytesReader(w, r.Body, tunnel.MaxReview)
	err := tunnel.PassCall(w, r, t.Transport, func(out *http.Request) {
		out.URL.Scheme, out.URL.Host, out.URL.Path = "http", "agent", tunnel.CallPath
		out.Header.Set(tunnel.HeaderTail, address.Tail)
	})
	if err != nil {
		tunnel.FailCall(w, "the gateway has no answer from the agent of the cluster %s: %v", address.Target, err)
	}
}
