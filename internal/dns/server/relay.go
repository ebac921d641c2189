package server

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/kcp-syncer/syncer/internal/kube/pace"
)

const (
	// relayedByPort and relayedByAll are the most connections to API servers that a replica passes on for one workspace, and for all.
	// Any Pod can dial any port, so a client's address gets only a share of each.
	relayedByPort, relayedByAll = 512, 4096
	connectWithin               = 10 * time.Second
)

// relay passes a workspace's connections to kubernetes.default on to an API server that does not listen at port 443. TLS goes
// through it from end to end.
type relay struct {
	// server is a host and a port.
	server atomic.Pointer[string]
	// limits are the port's and the replica's.
	limits []*pace.Shares[string]
}

// serve returns when the listener is closed.
func (r *relay) serve(listener net.Listener) {
	for {
		switch client, err := listener.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(time.Second) // The process is out of file descriptors.
		default:
			go r.pass(client)
		}
	}
}

func (r *relay) pass(client net.Conn) {
	defer client.Close()
	address, _, _ := net.SplitHostPort(client.RemoteAddr().String()) // It is TCP.
	for _, limit := range r.limits {
		if !limit.Take(address) {
			return
		}
		defer limit.Give(address)
	}
	server, err := net.DialTimeout("tcp", *r.server.Load(), connectWithin)
	if err != nil {
		return
	}
	go copyAndClose(server, client)
	copyAndClose(client, server)
}

// copyAndClose hides the connections' own ways to copy, which take four times the memory.
func copyAndClose(to io.WriteCloser, from io.Reader) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 8<<10))
	_ = to.Close()
}
