package gateway

import (
	"net/http"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// podStreams serves a Pod's log, exec, attach and portforward.
type podStreams struct{ locator }

func (podStreams) takes(_ *http.Request, a address) bool {
	return a.isCore("pods", a.subresource) && tunnel.Subresources[a.subresource] != ""
}

func (h podStreams) serve(w http.ResponseWriter, r *http.Request, a address) error {
	pod, err := h.locate(r, a, tunnel.Subresources[a.subresource], a.name)
	if err != nil {
		return err
	}
	defer pod.release()
	pod.proxy(pod.url(a.subresource, r.URL.RawQuery), tunnel.StreamHeaders).ServeHTTP(w, r)
	return nil
}
