package subresource

import (
	"net/http"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// streams serves log, exec, attach and portforward.
type streams struct {
	pods    pods
	cluster cluster
}

func (h streams) serve(w http.ResponseWriter, r *http.Request) error {
	asked := tunnel.PodRequestOf(r)
	p, err := h.pods.find(r.Context(), asked)
	if err != nil {
		return err
	}
	address, err := h.cluster.podURL(p.Namespace, p.Name, asked.Subresource)
	if err != nil {
		return err
	}
	query := r.URL.Query()
	query.Del("insecureSkipTLSVerifyBackend") // Whether to trust a kubelet is the cluster's say.
	address.RawQuery = query.Encode()
	return h.cluster.pass(w, r, address, tunnel.StreamHeaders, func(answer *http.Response) error {
		if answer.StatusCode == http.StatusOK {
			answer.Body = tunnel.ReadAhead(answer.Body)
		}
		return nil
	})
}
