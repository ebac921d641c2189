package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
)

// silentAgent takes each stream, and never answers.
type silentAgent struct{ opened chan<- int }

func (a silentAgent) RoundTrip(r *http.Request) (*http.Response, error) {
	a.opened <- http.StatusOK
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestOneWorkspaceCannotTakeAllStreams(t *testing.T) {
	// One answer serves as the review and as the Pod.
	kcp := connectTo(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"status": {"allowed": true}, "metadata": {"annotations": {"kcp.io/cluster": %q}, "finalizers": ["kcp-syncer.dev/east"]}}`,
			strings.Split(r.URL.Path, "/")[2])
	}))
	h, outcomes := podStreams{locator{kcp: kcp, tunnels: &tunnels{}, shares: pace.NewShares[logicalcluster.Name](4)}}, make(chan int, 16)
	for _, workspace := range []logicalcluster.Name{"greedy", "modest"} {
		h.tunnels.add(agentID{workspace, "east"}, &tunnel.Tunnel{Transport: silentAgent{outcomes}, Streams: make(tunnel.Slots, tunnel.MaxStreams)})
	}
	for i, step := range []struct {
		workspace string
		want      int
	}{{"greedy", http.StatusOK}, {"greedy", http.StatusOK}, {"greedy", http.StatusTooManyRequests}, {"modest", http.StatusOK}} {
		go func() {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/clusters/"+step.workspace+"/api/v1/namespaces/shop/pods/web/log", nil)
			request.Header.Set("Authorization", userToken)
			answer := httptest.NewRecorder()
			before(nil, h).ServeHTTP(answer, request)
			outcomes <- answer.Code
		}()
		if got := <-outcomes; got != step.want {
			t.Fatalf("stream %d, of %s, got %d, want %d", i, step.workspace, got, step.want)
		}
	}
}
