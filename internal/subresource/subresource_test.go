package subresource

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/pace"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

// The handler has no stream to give, so a request that passes every check gets 429.
func TestOnlyTheWorkspacesPodsAreServed(t *testing.T) {
	const (
		passes = http.StatusTooManyRequests
		log    = "/pods/shop/web/upstream-web/log"
		mirror = `Pod web {metadata: {annotations: {kcp-syncer.dev/mirror: east/web/cluster-web}, finalizers: [kcp-syncer.dev/east]}}`
		child  = `Pod web {metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job, name: run, uid: cluster-run, controller: true}]}}`
	)
	synced := ct.Case{Upstream: []string{"Pod web"}, Copies: []string{"Pod web"}}
	for name, c := range map[string]struct {
		ct.Case
		method, path string
		want         int
	}{
		"a copy":                            {synced, http.MethodGet, log, passes},
		"a copy's child":                    {ct.Case{Upstream: []string{mirror}, Copies: []string{"Job run"}, Cluster: []string{child}}, http.MethodGet, log, passes},
		"the operator's child":              {ct.Case{Upstream: []string{mirror}, Cluster: []string{"Job run", child}}, http.MethodGet, log, http.StatusNotFound},
		"the operator's Pod":                {ct.Case{Upstream: []string{"Pod web"}, Cluster: []string{"Pod web"}}, http.MethodGet, log, http.StatusNotFound},
		"another Pod of that name":          {synced, http.MethodGet, "/pods/shop/web/earlier/log", http.StatusNotFound},
		"a subresource that is not":         {synced, http.MethodPost, "/pods/shop/web/upstream-web/binding", http.StatusNotFound},
		"a proxy to a copy with no address": {synced, http.MethodPut, "/proxy/pods/shop/web:80/upstream-web", http.StatusBadRequest},
		"a proxy to the operator's Pod":     {ct.Case{Upstream: []string{"Pod web"}, Cluster: []string{"Pod web"}}, http.MethodGet, "/proxy/pods/shop/web/upstream-web", http.StatusNotFound},
		"a deletion":                        {synced, http.MethodDelete, log, http.StatusMethodNotAllowed},
	} {
		t.Run(name, func(t *testing.T) {
			mux, answer := http.NewServeMux(), httptest.NewRecorder()
			Setup(c.Start(t).Views, mux, pace.NewShares[string](0))
			// The caches are full, so waiting for them would change nothing.
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			if mux.ServeHTTP(answer, httptest.NewRequestWithContext(ctx, c.method, c.path, nil)); answer.Code != c.want {
				t.Errorf("got %d, want %d: %s", answer.Code, c.want, answer.Body)
			}
		})
	}
}
