package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// askedAgent notes the paths of its requests.
type askedAgent struct{ paths *[]string }

func (a askedAgent) RoundTrip(r *http.Request) (*http.Response, error) {
	*a.paths = append(*a.paths, r.URL.Path)
	return &http.Response{Body: http.NoBody}, nil
}

func TestWriteOfAWebhookConfigurationWaitsForItsWorkspacesAgents(t *testing.T) {
	const stored = `{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
  "metadata": {"name": "guard", "resourceVersion": "7", "annotations": {"kcp.io/cluster": "team"}}}`
	const refused = `{"apiVersion": "v1", "kind": "Status", "code": 403}`
	for _, c := range []struct{ method, rest, answer, want string }{
		{http.MethodPost, "", stored, "[/webhook-written/mutatingwebhookconfigurations/guard/7]"},
		{http.MethodPatch, "/guard", stored, "[/webhook-written/mutatingwebhookconfigurations/guard/7]"},
		{http.MethodPut, "/guard", refused, "[]"},
		{http.MethodGet, "/guard", stored, "[]"},
		{http.MethodPost, "?dryRun=All", stored, "[]"},
		{http.MethodPatch, "/guard?fieldManager=kcp-syncer", stored, "[]"},
	} {
		var asked, strangers []string
		kcp := connectTo(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.answer) }))
		h, answer := twinning{next: kcp.proxy(), kcp: kcp, tunnels: &tunnels{}}, httptest.NewRecorder()
		h.tunnels.add(agentID{"team", "east"}, &tunnel.Tunnel{Transport: askedAgent{&asked}, Calls: make(tunnel.Slots, 1)})
		h.tunnels.add(agentID{"other", "east"}, &tunnel.Tunnel{Transport: askedAgent{&strangers}, Calls: make(tunnel.Slots, 1)})
		write := httptest.NewRequestWithContext(t.Context(), c.method,
			"/clusters/team/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"+c.rest, strings.NewReader("{}"))
		write.Header.Set("Authorization", "Bearer admin")
		h.ServeHTTP(answer, write)
		if got := fmt.Sprint(asked); got != c.want || strangers != nil || answer.Body.String() != c.answer {
			t.Errorf("%s %s: the agent was asked %s, another workspace's %v, and the answer is %s", c.method, c.rest, got, strangers, answer.Body)
		}
	}
}
