package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
)

// namedAgent answers with its target's name. Asked for an endpoint, it answers with a code of its own.
type namedAgent struct {
	target   string
	endpoint int
}

func (a namedAgent) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(a.target))}
	if r.URL.Path == "/endpoint/shop/web:80" {
		answer.StatusCode = a.endpoint
	}
	return answer, nil
}

func TestServiceProxyGoesToAClusterThatCanAnswer(t *testing.T) {
	// One answer serves as a review and as the Service, which east took first.
	kcp := connectTo(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"status": {"allowed": true}, "metadata": {"name": "web", "finalizers": ["kcp-syncer.dev/east", "kcp-syncer.dev/west"]}}`)
	}))
	const ready, unready, unknown = http.StatusOK, http.StatusServiceUnavailable, http.StatusNotFound
	for _, c := range []struct {
		connected []namedAgent
		want      string
	}{
		{[]namedAgent{{"west", unready}}, "west"},
		{[]namedAgent{{"east", unready}, {"north", ready}}, "east"},
		{[]namedAgent{{"east", ready}, {"west", ready}}, "west"},
		{[]namedAgent{{"east", ready}, {"west", unready}}, "east"},
		{[]namedAgent{{"east", unknown}, {"west", unknown}}, "west"},
	} {
		agents := locator{kcp: kcp, tunnels: &tunnels{}, shares: pace.NewShares[logicalcluster.Name](maxStreams)}
		for _, agent := range c.connected {
			agents.tunnels.add(agentID{"team", agent.target}, &tunnel.Tunnel{Transport: agent, Streams: make(tunnel.Slots, 1)})
		}
		request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/clusters/team/api/v1/namespaces/shop/services/web:80/proxy/", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", userToken)
		before(http.NotFoundHandler(), proxies{agents}).ServeHTTP(answer, request)
		if got := answer.Body.String(); got != c.want {
			t.Errorf("with %v connected: the answer is %q, want %q", c.connected, got, c.want)
		}
	}
}
