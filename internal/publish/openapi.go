package publish

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// openAPI passes the gateway's requests for the cluster's OpenAPI on. It does so only for CustomResourceDefinitions, and
// for the versions of Kubernetes' own groups that have a kind which the agent publishes.
type openAPI struct {
	cluster *connect.Server
	wanted  func() resources.Set
}

func (h openAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	address, err := url.Parse(strings.TrimSuffix(h.cluster.Config.Host, "/") + "/openapi/v3/" + r.PathValue("version"))
	if err != nil || !h.describes("/"+r.PathValue("version")) {
		http.NotFound(w, r)
		return
	}
	tunnel.Proxy(h.cluster.Streams(), tunnel.To(address, tunnel.DocumentHeaders), h.cluster.Explain).ServeHTTP(w, r)
}

func (h openAPI) describes(path string) bool {
	return path == catalog.VersionPath(workspace.CRDs.GroupVersion()) || slices.ContainsFunc(h.wanted().All, func(wanted resources.Resource) bool {
		return wanted.Err == nil && catalog.Native(wanted.Group) && slices.ContainsFunc(wanted.Versions, func(version string) bool {
			return catalog.VersionPath(schema.GroupVersion{Group: wanted.Group, Version: version}) == path
		})
	})
}
