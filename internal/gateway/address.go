package gateway

import (
	"net/http"
	"regexp"
)

// objectPath matches the path of a namespaced object, or one of its subresources, in any workspace.
var objectPath = regexp.MustCompile(`^((/clusters/[^/]+)?/(?:api|apis/([^/]+))/[^/]+/namespaces/([^/]+)/([^/]+)/([^/]+))(?:/([^/]+))?/?$`)

// address is what objectPath finds.
type address struct {
	// object is the path without the subresource.
	object string
	// workspace is a prefix such as /clusters/root, or empty for the token's own.
	workspace                                     string
	group, namespace, resource, name, subresource string
}

// addressOf returns an empty address for any other path.
func addressOf(r *http.Request) address {
	m := objectPath.FindStringSubmatch(r.URL.Path)
	if m == nil {
		return address{}
	}
	return address{m[1], m[2], m[3], m[4], m[5], m[6], m[7]}
}
