package e2e

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestEachGatewayReplicaGetsATunnel(t *testing.T) {
	env := harness.New(t)
	first := env.StartGateway("--replicas=3")
	second, third := first.StartReplica("--replicas=3"), first.StartReplica("--replicas=3")
	shared := balanceOver(t, env, first.Address, second.Address, third.Address).address
	neighbour := env.WithNewWorkspace()
	env.StartAgent("--resources=pods", "--gateway=https://"+shared, "--gateway-ca-file="+first.CertFile,
		"--from-kubeconfig="+env.Up.Kubeconfig, "--from-kubeconfig="+neighbour.Up.Kubeconfig)
	log := startLogNode(t, env).run(env, "shop", "web")
	at := func(replica *harness.Gateway) gatewayShop {
		return gatewayShop{env, replica, env.Connect(replica.Through(env.Up.Access)).In("shop"), log}
	}

	for _, replica := range []*harness.Gateway{first, second, third} {
		at(replica).awaitLog(t)
	}
	second.Stop()
	at(first).awaitLog(t)
	second.Start()
	at(second).awaitLog(t)

	at(first).fillTunnel(t)
	last := at(second).fillTunnel(t)
	_, err := at(third).user.TryKubectl("logs", "web")
	harness.Refused(t, "a stream through the third", err, "the agent of east has 256 streams open")
	neighbour.Up.AwaitServed("pods")
	theirs := startLogNode(t, neighbour).run(neighbour, "shop", "web")
	neighbour.Connect(third.Through(neighbour.Up.Access)).In("shop").AwaitOutput(theirs, "logs", "web")
	_ = last.Close()
	at(third).awaitLog(t)
}

// balancer hands the connections to its address to some backends in turn.
type balancer struct {
	address  string
	backends atomic.Pointer[[]string]
}

// use leaves the connections that are open as they are.
func (b *balancer) use(backends ...string) { b.backends.Store(&backends) }

func balanceOver(t *testing.T, env *harness.Env, backends ...string) *balancer {
	listener, err := net.Listen("tcp", net.JoinHostPort(env.Lab.Host, "0"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	b := &balancer{address: listener.Addr().String()}
	b.use(backends...)
	go func() {
		for turn := 0; ; turn++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			backends := *b.backends.Load()
			go spliceTo(client, backends[turn%len(backends)])
		}
	}()
	return b
}

func spliceTo(client net.Conn, address string) {
	defer client.Close()
	backend, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(backend, client)
		_ = backend.Close()
	}()
	_, _ = io.Copy(client, backend)
}
