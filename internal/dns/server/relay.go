package server

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"
)

const (
	// relayedAtOnce is the most connections to its API server that one workspace may have through a replica.
	relayedAtOnce = 256
	connectWithin = 10 * time.Second
)

// relay passes a workspace's connections to kubernetes.default on to an API server that does not listen at port 443. TLS goes
// through it from end to end.
type relay struct {
	// server is a host and a port.
	server atomic.Pointer[string]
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
