package tunnel

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// PodRequest asks for a subresource of an upstream Pod.
type PodRequest struct {
	Namespace, Name string
	// UID is that of the Pod for which the caller was authorized.
	UID         types.UID
	Subresource string
}

// Subresources are those that are streams, with the verb that each needs. The ones that open a
// stream need create, even where a WebSocket makes the request a GET.
var Subresources = map[string]string{"log": "get", "exec": "create", "attach": "create", "portforward": "create"}

// These go as JSON: an eviction as a POST of DeleteOptions, and the others as a strategic merge patch of the Pod.
const (
	Eviction            = "eviction"
	EphemeralContainers = "ephemeralcontainers"
	Resize              = "resize"
)

// PodPattern matches the path of a PodRequest for a subresource, for an http.ServeMux.
func PodPattern(subresource string) string { return "/pods/{namespace}/{name}/{uid}/" + subresource }

// URL returns the request's address inside a tunnel.
func (p PodRequest) URL(query string) *url.URL {
	return agentURL("/pods", query).JoinPath(p.Namespace, p.Name, string(p.UID), p.Subresource)
}

// PodRequestOf reads a request that matched PodPattern.
func PodRequestOf(r *http.Request) PodRequest {
	return PodRequest{r.PathValue("namespace"), r.PathValue("name"), types.UID(r.PathValue("uid")), path.Base(r.URL.Path)}
}

// StreamHeaders returns the headers that a stream needs, and so none that says who the caller is.
func StreamHeaders(all http.Header) http.Header {
	return only(all, "Accept", "Connection", "Upgrade", "X-Stream-Protocol-Version", "Sec-Websocket-Key", "Sec-Websocket-Version", "Sec-Websocket-Protocol")
}

func only(all http.Header, names ...string) http.Header {
	kept := http.Header{}
	for _, name := range names {
		if values, set := all[name]; set {
			kept[name] = values
		}
	}
	return kept
}

// ProxyRequest asks for a path on a port of a Pod, or of one that a Service selects.
type ProxyRequest struct {
	Resource, Namespace string
	// ID is [SCHEME:]NAME[:PORT].
	ID  string
	UID types.UID
	// Prefix is what comes before Path in the caller's address, and so in each link of the answer.
	Prefix, Path string
}

// ProxyPattern matches the path of a ProxyRequest. The rest goes in headers, where no router tidies it.
const ProxyPattern = "/proxy/{resource}/{namespace}/{id}/{uid}"

const headerPrefix, headerPath = "Kcp-Syncer-Prefix", "Kcp-Syncer-Path"

// URL returns the request's address inside a tunnel.
func (p ProxyRequest) URL(query string) *url.URL {
	return agentURL("/proxy", query).JoinPath(p.Resource, p.Namespace, p.ID, string(p.UID))
}

// Headers returns those to send, given the caller's.
func (p ProxyRequest) Headers(all http.Header) http.Header {
	kept := Anonymous(all)
	kept.Set(headerPrefix, url.QueryEscape(p.Prefix))
	kept.Set(headerPath, url.QueryEscape(p.Path))
	return kept
}

// ProxyRequestOf reads a request that matched ProxyPattern.
func ProxyRequestOf(r *http.Request) ProxyRequest {
	prefix, _ := url.QueryUnescape(r.Header.Get(headerPrefix))
	tail, _ := url.QueryUnescape(r.Header.Get(headerPath))
	return ProxyRequest{r.PathValue("resource"), r.PathValue("namespace"), r.PathValue("id"), types.UID(r.PathValue("uid")), prefix, tail}
}

// EndpointPattern is where an agent answers 200 if a Service's port has a ready Pod in its cluster. The id is as in a ProxyRequest.
const EndpointPattern = "GET /endpoint/{namespace}/{id}"

// endpointTimeout keeps a tunnel that is dead, but not yet closed, from holding up a request that another cluster can answer.
const endpointTimeout = 2 * time.Second

// HasEndpoint asks the agent at EndpointPattern. An agent that does not answer has none.
func (t *Tunnel) HasEndpoint(ctx context.Context, namespace, id string) bool {
	ctx, cancel := context.WithTimeout(ctx, endpointTimeout)
	defer cancel()
	return t.Ask(ctx, http.MethodGet, agentURL("/endpoint", "").JoinPath(namespace, id), nil, nil) == nil
}

// Anonymous returns the headers without those that could tell an API server who the caller is, and without the tunnel's own.
func Anonymous(all http.Header) http.Header {
	kept := all.Clone()
	maps.DeleteFunc(kept, func(name string, _ []string) bool {
		return slices.ContainsFunc([]string{"Authorization", "Impersonate-", "X-Remote-", "Kcp-Syncer-"}, func(start string) bool { return strings.HasPrefix(name, start) })
	})
	return kept
}
