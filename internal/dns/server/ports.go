package server

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"

	"github.com/miekg/dns"
	"golang.org/x/net/netutil"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	workspacedns "github.com/kcp-syncer/syncer/internal/dns"
	"github.com/kcp-syncer/syncer/internal/dns/names"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// connectionsAtOnce is the most TCP connections that one workspace may have.
const connectionsAtOnce = 64

// ports keeps each port open that a Service claims on this server.
type ports struct {
	Config
	services *workspacedns.Services
	relayed  *pace.Shares[string]

	mu   sync.Mutex
	open map[int]*port
}

// port either answers a workspace's questions, or relays its connections to its API server.
type port struct {
	relays    bool
	forwarder forwarder
	relay     relay
	packets   net.PacketConn
	streams   net.Listener
}

func (p *ports) reconcile(ctx context.Context, number int, _ *queue.Turn[struct{}]) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	owner, open := p.services.Owner(workspacedns.Backend{Pods: api.SharedDNS(p.Target), Port: number}), p.open[number]
	relays := owner.Claim().Port != number
	if open != nil && owner.Origin != "" && open.relays == relays {
		p.configure(open, owner)
		return nil
	}
	open.close()
	delete(p.open, number)
	if owner.Origin == "" {
		return nil
	}
	open = &port{relays: relays, forwarder: forwarder{servers: p.Forward}}
	open.relay.limits = []*pace.Shares[string]{pace.NewShares[string](relayedByPort), p.relayed}
	p.configure(open, owner)
	if err := open.listen(net.JoinHostPort(p.Host, strconv.Itoa(number))); err != nil {
		open.close()
		return fmt.Errorf("the Service %s: %w: give it another targetPort", api.DNSName(owner.Origin), err)
	}
	p.open[number] = open
	klog.FromContext(ctx).V(1).Info("Serving", "origin", owner.Origin, "port", number)
	return nil
}

func (p *ports) configure(open *port, owner workspacedns.Service) {
	if open.relays {
		host, number, _ := kubeconfig.Endpoint{URL: owner.Server}.Address() // The agent has checked it.
		open.relay.server.Store(new(net.JoinHostPort(host, number)))
		return
	}
	rules := names.Rules{Origin: owner.Origin, Domain: p.Domain, Server: owner.Server, Passthrough: p.Passthrough}
	if owner.Relay != 0 {
		rules.Relay = owner.Address
	}
	open.forwarder.rules.Store(names.NewRewriter(rules))
}

func (p *ports) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, open := range p.open {
		open.close()
	}
}

func (p *port) listen(address string) (err error) {
	if p.streams, err = net.Listen("tcp", address); err != nil {
		return err
	}
	if p.relays {
		go p.relay.serve(p.streams)
		return nil
	}
	if p.packets, err = net.ListenPacket("udp", address); err != nil {
		return err
	}
	for _, server := range []*dns.Server{{PacketConn: p.packets, UDPSize: dns.DefaultMsgSize}, {Listener: netutil.LimitListener(p.streams, connectionsAtOnce)}} {
		server.Handler = &p.forwarder
		go func() { _ = server.ActivateAndServe() }() // It ends when its socket is closed.
	}
	return nil
}

// close does nothing to a port that is nil.
func (p *port) close() {
	if p != nil && p.packets != nil {
		_ = p.packets.Close()
	}
	if p != nil && p.streams != nil {
		_ = p.streams.Close()
	}
}
