package publish

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

// openAPI passes the gateway's requests for the cluster's OpenAPI on. It does so only for
// the versions of Kubernetes' own groups in which the agent publishes a kind.
type openAPI struct {
	cluster *connect.Server
	wanted  func() resources.Set
}

func (h openAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	address, err := url.Parse(strings.TrimSuffix(h.cluster.Config.Host, "/") + "/openapi/v3/" + r.PathValue("version"))
	if err != nil || !slices.ContainsFunc(h.wanted().All, func(wanted resources.Resource) bool {
		return wanted.Err == nil && catalog.Native(wanted.Group) && catalog.VersionPath(wanted.GroupVersion()) == "/"+r.PathValue("version")
	}) {
		http.NotFound(w, r)
		return
	}
	tunnel.Proxy(h.cluster.Streams(), tunnel.To(address, tunnel.DocumentHeaders), h.cluster.Explain).ServeHTTP(w, r)
}
