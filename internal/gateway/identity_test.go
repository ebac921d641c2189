package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// kcpWithMount has the logical cluster shop at the path root:shop, and lets in only userToken. Any other path is a mount, which
// lets in everyone and answers just as shop would. Without a workspace, the token decides between the two.
func kcpWithMount(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	genuine := strings.HasPrefix(r.URL.Path, "/clusters/shop/") || strings.HasPrefix(r.URL.Path, "/clusters/root:shop/")
	if genuine && r.Header.Get("Authorization") != userToken {
		tunnel.Refuse(w, apierrors.NewForbidden(corev1.Resource("workspaces"), "shop", nil))
		return
	}
	// One answer serves as a review, a Pod, a list of CRDs, a SyncTarget and a webhook configuration.
	fmt.Fprint(w, `{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "status": {"allowed": true},
  "items": [{"metadata": {"annotations": {"kcp.io/cluster": "shop"}}}],
  "metadata": {"name": "web", "annotations": {"kcp.io/cluster": "shop"}, "finalizers": ["kcp-syncer.dev/east"]}}`)
}

// countingAgent answers each request with an empty object.
type countingAgent struct{ requests *atomic.Int32 }

func (a countingAgent) RoundTrip(*http.Request) (*http.Response, error) {
	a.requests.Add(1)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func TestOnlyAWorkspacesUsersReachItsAgent(t *testing.T) {
	kcp := connectTo(t, http.HandlerFunc(kcpWithMount))
	for _, route := range []string{
		"GET /api/v1/namespaces/shop/pods/web/log",
		"POST /api/v1/namespaces/shop/pods/web/exec",
		"GET /api/v1/namespaces/shop/services/web/proxy/",
		"GET /apis/metrics.k8s.io/v1beta1/pods",
		"GET /apis/metrics.k8s.io/v1beta1",
		"GET /openapi/v3/apis/apps/v1",
		"GET /openapi/v2",
		"POST /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
	} {
		for _, c := range []struct {
			workspace, token string
			reaches          bool
		}{
			{"/clusters/shop", userToken, true},
			{"/clusters/root:shop", userToken, true},
			{"", userToken, true},
			{"/clusters/root:neighbour:mount", "Bearer neighbour", false},
			{"", "Bearer neighbour", false},
		} {
			agent, open := countingAgent{&atomic.Int32{}}, &tunnels{}
			open.add(agentID{"shop", "east"}, &tunnel.Tunnel{Transport: agent, Streams: make(tunnel.Slots, 1), Calls: make(tunnel.Slots, 1)})
			method, path, _ := strings.Cut(route, " ")
			request := httptest.NewRequestWithContext(t.Context(), method, c.workspace+path, strings.NewReader("{}"))
			request.Header.Set("Authorization", c.token)
			newChain(t.Context(), Options{}, kcp, tunnel.Replica{}, open, &currentCallback{}).ServeHTTP(httptest.NewRecorder(), request)
			if reached := agent.requests.Load() > 0; reached != c.reaches {
				t.Errorf("%s at %q with %q: whether it reached the agent is %t", route, c.workspace, c.token, reached)
			}
		}
	}
}

func TestTunnelIsNotDialledWithAPath(t *testing.T) {
	request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, tunnel.Path+"?workspace=root:neighbour:mount&target=east", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer neighbour")
	newChain(t.Context(), Options{}, connectTo(t, http.HandlerFunc(kcpWithMount)), tunnel.Replica{}, &tunnels{}, &currentCallback{}).ServeHTTP(answer, request)
	if answer.Code != http.StatusBadRequest || !strings.Contains(answer.Body.String(), "a path will not do") {
		t.Errorf("the answer is %d %s", answer.Code, answer.Body)
	}
}
