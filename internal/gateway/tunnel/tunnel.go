// Package tunnel is the connection that an agent dials to a gateway, and through which the gateway then
// sends it requests.
//
// Version 1 is a WebSocket with the subprotocol Protocol, opened at Path with the agent's kcp token. Its
// binary messages carry a yamux session. The gateway opens streams, and speaks HTTP/1.1 in
// them, upgrades included. The path says what is asked for; an agent answers 404 to one that it does not know,
// so new kinds of stream need no new version.
package tunnel

import (
	"io"
	"time"

	"github.com/hashicorp/yamux"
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
