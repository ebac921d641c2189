package gateway

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

func serviceAt(version, annotation, spec string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "shop", "name": "web", "uid": "1", "resourceVersion": %q,
  "annotations": {"kcp.io/cluster": "team", "note": %q}}, "spec": {%s}}`, version, annotation, spec)
}

// allocatingAgent leaves the Service at a later version.
type allocatingAgent struct{ asked atomic.Int32 }

func (a *allocatingAgent) RoundTrip(*http.Request) (*http.Response, error) {
	a.asked.Add(1)
	answer := httptest.NewRecorder()
	tunnel.Answer(answer, http.StatusOK, map[string]any{"object": json.RawMessage(serviceAt("2", "later", `"clusterIP": "10.0.0.1"`))})
	return answer.Result(), nil
}

// createService sends a creation to a kcp that allows or refuses all else, and returns the answer.
func createService(t *testing.T, workspace string, allowed bool, agents ...*allocatingAgent) gjson.Result {
	kcp := connectTo(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case strings.HasSuffix(r.URL.Path, "/services"):
			fmt.Fprint(w, serviceAt("1", "written", ""))
		case strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews"):
			fmt.Fprintf(w, `{"status": {"allowed": %t}}`, allowed)
		case allowed:
			fmt.Fprint(w, serviceAt("9", "read", `"clusterIP": "10.0.0.1"`))
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	h, answer := allocations{next: kcp.proxy(), kcp: kcp, tunnels: &tunnels{}}, httptest.NewRecorder()
	for i, agent := range agents {
		h.tunnels.add(agentID{"team", fmt.Sprint(i)}, &tunnel.Tunnel{Transport: agent})
	}
	write := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/clusters/"+workspace+"/api/v1/namespaces/shop/services", strings.NewReader("{}"))
	write.Header.Set("Authorization", "Bearer user")
	h.ServeHTTP(answer, write)
	return gjson.ParseBytes(answer.Body.Bytes())
}

func TestHeldAnswerShowsOnlyWhatTheCallerMaySee(t *testing.T) {
	for name, c := range map[string]struct {
		workspace string
		allowed   bool
		want      string
		asked     int32
	}{
		"a reader":                             {"root:team", true, `["9","read","10.0.0.1"]`, 1},
		"a caller who may not read":            {"team", false, `["1","written","10.0.0.1"]`, 1},
		"a mount that names another workspace": {"root:mount", false, `["1","written"]`, 0},
	} {
		agent := &allocatingAgent{}
		got := createService(t, c.workspace, c.allowed, agent).Get("[metadata.resourceVersion,metadata.annotations.note,spec.clusterIP]").Raw
		if asked := agent.asked.Load(); got != c.want || asked != c.asked {
			t.Errorf("%s gets %s after %d questions to the agent, want %s after %d", name, got, asked, c.want, c.asked)
		}
	}
}
