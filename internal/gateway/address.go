package gateway

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

// objectPath matches the path of a namespaced object, or one of its subresources, in any workspace.
var objectPath = regexp.MustCompile(`^((/clusters/[^/]+)?/(?:api|apis/([^/]+))/[^/]+/namespaces/([^/]+)/([^/]+)/([^/]+))(?:/([^/]+))?(/.*)?$`)

// address is what objectPath finds.
type address struct {
	// object is the path without the subresource.
	object string
	// workspace is a prefix such as /clusters/root, or empty for the token's own.
	workspace                                     string
	group, namespace, resource, name, subresource string
	// tail is the path that follows a proxy subresource.
	tail string
}

// addressOf returns an empty address for any other path.
func addressOf(r *http.Request) address {
	m := objectPath.FindStringSubmatch(r.URL.Path)
	if m == nil || len(m[8]) > 1 && m[7] != "proxy" {
		return address{}
	}
	return address{m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8]}
}

// isCore reports whether it is one of these subresources of a resource in the core group.
func (a address) isCore(resource string, subresources ...string) bool {
	return a.group == "" && a.resource == resource && slices.Contains(subresources, a.subresource)
}

// isPublished reports whether it is of a built-in kind that a CRD serves.
func (a address) isPublished() bool {
	found, err := builtin.Resolve(a.resource)
	return err == nil && found.Resource == a.resource && found.Group == a.group && !servedByKCP[a.resource]
}

var builtin = catalog.Builtin()

var servedByKCP = map[string]bool{"configmaps": true, "secrets": true, "serviceaccounts": true, "events": true, "resourcequotas": true}

// verbOf returns the one that Kubernetes authorizes for a request to an object.
func verbOf(r *http.Request) string {
	return cmp.Or(map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}[r.Method], "get")
}

// subresource is a handler for some requests to objects.
type subresource interface {
	takes(*http.Request, address) bool
	// serve answers, unless it returns an error.
	serve(http.ResponseWriter, *http.Request, address) error
}

// before puts some into the chain. The first that takes a request serves it.
func before(next http.Handler, handlers ...subresource) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a := addressOf(r)
		if i := slices.IndexFunc(handlers, func(h subresource) bool { return h.takes(r, a) }); i < 0 {
			next.ServeHTTP(w, r)
		} else if err := handlers[i].serve(w, r, a); err != nil {
			tunnel.Refuse(w, err)
		}
	})
}
