package apis

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

// OpenAPI answers at tunnel.OpenAPIPattern, for the versions of Kubernetes' own groups in which the agent publishes a kind.
type OpenAPI struct {
	Cluster *connect.Server
	Wanted  func() resources.Set
}

func (h OpenAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	address, err := url.Parse(strings.TrimSuffix(h.Cluster.Config.Host, "/") + "/openapi/v3/" + r.PathValue("version"))
	if err != nil || !slices.ContainsFunc(h.Wanted().All, func(wanted resources.Resource) bool {
		return wanted.Err == nil && catalog.Native(wanted.Group) && publish.VersionPath(wanted.GroupVersion()) == "/"+r.PathValue("version")
	}) {
		http.NotFound(w, r)
		return
	}
	tunnel.Proxy(h.Cluster.Streams(), tunnel.To(address, tunnel.DocumentHeaders), h.Cluster.Explain).ServeHTTP(w, r)
}
