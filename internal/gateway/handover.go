package gateway

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// kcpAttempts is how often kcp, like any client-go, sends a call that is answered with Retry-After.
const kcpAttempts = 11

// handover has kcp take a call of a webhook to another replica, if this one may be the only one that lacks the tunnel. Agents can
// reach a new replica only once it is ready, and from then on kcp reaches it too.
type handover struct {
	next    http.Handler
	tunnels *tunnels
}

func (h handover) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.tunnels.inRollout() || !h.lacksTunnel(r) {
		h.next.ServeHTTP(w, r)
		return
	}
	// The next attempt needs a new connection, for which the load balancer chooses a replica anew.
	w.Header().Set("Connection", "close")
	w.Header().Set("Retry-After", "0")
	tunnel.FailCall(w, "the cluster's agent is not connected to the gateway")
}

// lacksTunnel gives the agent its share of a call's patience, so that all attempts together wait as long as one call would.
func (h handover) lacksTunnel(r *http.Request) bool {
	if _, is := webhook.ParseJudgingPath(r.URL.EscapedPath()); is {
		return h.tunnels.expects(agentID{workspace: workspaceOfCall(r)})
	}
	address, is := webhook.ParseAddress(r.URL.EscapedPath())
	id := agentID{logicalcluster.Name(address.Workspace), address.Target}
	var patience time.Duration
	if !address.IsOptional() {
		patience = tunnel.PatienceOf(r) / kcpAttempts
	}
	return is && h.tunnels.expects(id) && h.tunnels.await(r.Context(), id.workspace, []string{id.target}, patience) == nil
}

// workspaceOfCall returns the workspace of the object in a review, and leaves the review in the request.
func workspaceOfCall(r *http.Request) logicalcluster.Name {
	body, _ := io.ReadAll(io.LimitReader(r.Body, tunnel.MaxReview)) // The next handler refuses a review that is cut short.
	r.Body = io.NopCloser(bytes.NewReader(body))
	review := admissionv1.AdmissionReview{}
	if json.Unmarshal(body, &review) != nil || review.Request == nil {
		return ""
	}
	return webhook.WorkspaceOf(review.Request)
}
