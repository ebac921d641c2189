package gateway

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

var openAPIPath = regexp.MustCompile(`^(/clusters/[^/]+)?(/openapi/v3/(?:api|apis/([^/]+))/[^/]+)$`)

// openAPI answers for the groups of the published built-in kinds with a cluster's own document. kcp's has no descriptions,
// and lacks the kinds of the core group.
type openAPI struct {
	next http.Handler
	locator
}

func (h openAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := openAPIPath.FindStringSubmatch(r.URL.Path); path == nil || r.Method != http.MethodGet || !catalog.Native(path[3]) || !h.serve(w, r, path[1], path[2]) {
		h.next.ServeHTTP(w, r)
	}
}

// serve reports whether an agent has answered.
func (h openAPI) serve(w http.ResponseWriter, r *http.Request, workspace, document string) bool {
	c, err := h.kcp.callerOf(r, workspace)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(h.agentsOf(r.Context(), c), func(t *tunnel.Tunnel) bool { return t.PassDocument(w, r, document) == nil })
}
