package gateway

import (
	"bytes"
	"io"
	"net/http"
	"regexp"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

var configurationPath = regexp.MustCompile(`^(?:/clusters/[^/]+)?/apis/admissionregistration\.k8s\.io/v1/(\w+webhookconfigurations)(?:/|$)`)

// twinning holds back the answer to a write of a webhook configuration until the workspace's agents have acted on it.
// Otherwise the caller's next write could meet a hook that has no twin yet, or an outdated one.
type twinning struct {
	next    http.Handler
	kcp     *upstream
	tunnels *tunnels
}

func (h twinning) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path, query := configurationPath.FindStringSubmatch(r.URL.Path), r.URL.Query()
	if path == nil || r.Method == http.MethodGet || r.Method == http.MethodDelete || query.Has("dryRun") || query.Get("fieldManager") == api.FieldManager {
		h.next.ServeHTTP(w, r)
		return
	}
	r.Header.Del("Accept-Encoding")
	proxy := h.kcp.proxy()
	proxy.ModifyResponse = func(answer *http.Response) error {
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		answer.Body = io.NopCloser(bytes.NewReader(body))
		decoded, _ := decodeTyped(body, nil, nil) // A refusal is no such object.
		if written, ok := decoded.(metav1.Object); ok {
			h.await(r, path[1], written)
		}
		return err
	}
	proxy.ServeHTTP(w, r)
}

func (h twinning) await(r *http.Request, resource string, written metav1.Object) {
	c, err := h.kcp.writerOf(r, admissionv1.Resource(resource), written)
	if err != nil {
		return
	}
	write := tunnel.Written{Resource: resource, Name: written.GetName(), Version: written.GetResourceVersion()}
	everyAgent(h.tunnels.awaitAny(r.Context(), c.workspace), func(agent route) (struct{}, error) {
		agent.tunnel.AwaitTwin(r.Context(), write)
		return struct{}{}, nil
	})
}
