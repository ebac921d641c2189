// Package tunnel is the connection that an agent dials to a gateway, and through which the gateway then
// sends it requests.
//
// Version 1 is a WebSocket with the subprotocol Protocol, opened at Path with the agent's kcp token. Its
// binary messages carry a yamux session. The gateway opens a stream for each request, and speaks HTTP/1.1 in
// it, upgrades included. The path says what is asked for; an agent answers 404 to one that it does not know,
// so new kinds of stream need no new version.
package tunnel

import (
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/yamux"
	"k8s.io/apimachinery/pkg/types"
)

// Protocol names the version.
const Protocol = "v1.tunnel.kcp-syncer.dev"

// Path is where agents dial, with the query parameters workspace and target.
const Path = "/kcp-syncer/tunnel"

// HealthPath answers anyone. It has HeaderWebhooks if the gateway passes webhook calls on.
const (
	HealthPath     = "/kcp-syncer/healthz"
	HeaderWebhooks = "Kcp-Syncer-Webhooks"
)

// An agent needs a tunnel to each replica of the gateway, and can only dial their common address. So it
// names those that it has, and each replica says who it is and how many there are.
const (
	headerKnown    = "Kcp-Syncer-Known-Replicas"
	headerReplica  = "Kcp-Syncer-Replica"
	headerReplicas = "Kcp-Syncer-Replicas"
)

// A tunnel carries MaxStreams at most, each of which buffers one window. A reader that falls behind
// fills its own window, and stops only its own writer.
const (
	MaxStreams = 128
	window     = 512 << 10
)

// An end that has closed a stream resets it after a while, which discards what the other has not read. That
// frees an agent that is still writing to a caller who has left. An agent's reset would cut a slow reader short.
const (
	gatewayResets = 5 * time.Second
	agentResets   = 0 // never
)

func multiplexing(resetAfter time.Duration) *yamux.Config {
	config := yamux.DefaultConfig()
	config.MaxStreamWindowSize, config.LogOutput = window, io.Discard
	config.KeepAliveInterval, config.StreamCloseTimeout = 5*time.Second, resetAfter
	return config
}

// PodRequest asks for a subresource of an upstream Pod.
type PodRequest struct {
	Namespace, Name string
	// UID is that of the Pod for which the caller was authorized.
	UID         types.UID
	Subresource string
}

// Subresources are those that go through a tunnel, with the verb that each needs. The ones that open a
// stream need create, even where a WebSocket makes the request a GET.
var Subresources = map[string]string{"log": "get", "exec": "create", "attach": "create", "portforward": "create"}

// PodPattern matches the path of a PodRequest, for an http.ServeMux.
const PodPattern = "/pods/{namespace}/{name}/{uid}/{subresource}"

// URL returns the request's address inside a tunnel.
func (p PodRequest) URL(query string) *url.URL {
	return (&url.URL{Scheme: "http", Host: "agent", Path: "/pods", RawQuery: query}).JoinPath(p.Namespace, p.Name, string(p.UID), p.Subresource)
}

// PodRequestOf reads a request that matched PodPattern.
func PodRequestOf(r *http.Request) PodRequest {
	return PodRequest{r.PathValue("namespace"), r.PathValue("name"), types.UID(r.PathValue("uid")), r.PathValue("subresource")}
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
