package gateway

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

const openAPIRoot = "/openapi/v3"

var (
	openAPIIndexPath = regexp.MustCompile(`^(/clusters/[^/]+)?/openapi/v3/?$`)
	openAPIPath      = regexp.MustCompile(`^(/clusters/[^/]+)?(/openapi/v3/(?:api|apis/([^/]+))/[^/]+)$`)
)

// openAPIIndex lists a workspace's documents, by paths such as apis/apps/v1.
type openAPIIndex struct {
	Paths map[string]openAPILink `json:"paths"`
}

type openAPILink struct {
	ServerRelativeURL string `json:"serverRelativeURL"`
}

// complete adds the documents that only the clusters have, and drops kcp's broken entry for the published kinds of the core group.
func (index openAPIIndex) complete() {
	delete(index.Paths, "apis//v1")
	for added, beside := range map[string]string{"apis/apiextensions.k8s.io/v1": "api/v1", "apis/autoscaling/v1": "apis/autoscaling/v2"} {
		if index.Paths[beside] != (openAPILink{}) && index.Paths[added] == (openAPILink{}) {
			index.Paths[added] = openAPILink{openAPIRoot + "/" + added}
		}
	}
}

// openAPI answers for the groups of the published built-in kinds with a cluster's own document. kcp's has no descriptions,
// and lacks the kinds of the core group, and CustomResourceDefinitions.
type openAPI struct {
	next http.Handler
	locator
}

func (h openAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet || !h.serve(w, r) {
		h.next.ServeHTTP(w, r)
	}
}

// serve reports whether it has answered.
func (h openAPI) serve(w http.ResponseWriter, r *http.Request) bool {
	if path := openAPIIndexPath.FindStringSubmatch(r.URL.Path); path != nil && h.agentsIn(r, path[1]) != nil {
		amend(h.kcp.proxy(), func(body []byte) (any, error) {
			var index openAPIIndex
			err := json.Unmarshal(body, &index)
			index.complete()
			return index, err
		}).ServeHTTP(w, r)
		return true
	}
	path := openAPIPath.FindStringSubmatch(r.URL.Path)
	return path != nil && tunnel.ClustersDescribe(path[3]) &&
		slices.ContainsFunc(h.agentsIn(r, path[1]), func(t *tunnel.Tunnel) bool { return t.PassDocument(w, r, path[2]) == nil })
}

func (h openAPI) agentsIn(r *http.Request, workspace string) []*tunnel.Tunnel {
	c, err := h.kcp.callerOf(r, workspace)
	if err != nil {
		return nil
	}
	return h.agentsOf(r.Context(), c)
}
