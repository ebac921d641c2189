package main

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync"

	"github.com/kcp-syncer/syncer/test/lab"
)

// relay stands for the network between an agent and a server. It passes bytes on unread, and so costs little.
type relay struct {
	address, backend string
	// cut closes all connections, and refuses new ones until open.
	cut func()
}

func (r *rig) newRelay(serverURL string) *relay {
	backend := got(url.Parse(serverURL))
	n := &relay{address: net.JoinHostPort(backend.Hostname(), got(r.lab.FreePort())), backend: backend.Host}
	n.open()
	return n
}

// to returns the same access by way of the relay.
func (n *relay) to(access lab.Access) lab.Access {
	u := got(url.Parse(access.URL))
	u.Host = n.address
	access.URL = u.String()
	return access
}

func (n *relay) open() {
	listener := got(net.Listen("tcp", n.address))
	up, cancel := context.WithCancel(ctx)
	n.cut = sync.OnceFunc(func() {
		must(listener.Close())
		cancel()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go n.carry(up, client)
		}
	}()
}

func (n *relay) carry(up context.Context, client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", n.backend)
	if err != nil {
		return
	}
	defer server.Close()
	open, end := context.WithCancel(up)
	defer end()
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // However it ends, both sides are closed.
		end()
	}
	go pass(server, client)
	go pass(client, server)
	<-open.Done()
}
