package model

import (
	"io"
	"net"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// orphanGrace is short enough for the sweep to come between two kills.
const orphanGrace = 2 * time.Second

// agent is one syncer, and its two connections.
type agent struct {
	*lab.Process
	wires []*wire
	// withGrace returns a process that is not started.
	withGrace func(time.Duration) *lab.Process
}

func startAgent(t *testing.T, env *harness.Env, command []string) *agent {
	up, down := newWire(t, env, env.Up), newWire(t, env, env.Down)
	flags := env.AgentFlags(append(kindFlags(env.Target),
		"--from-kubeconfig="+up.kubeconfig, "--to-kubeconfig="+down.kubeconfig, "-v=2", "--orphan-limit=1000")...)
	log := env.File("agent.log", "")
	a := &agent{wires: []*wire{up, down}, withGrace: func(grace time.Duration) *lab.Process {
		return env.Lab.NewProcess(log, command[0], slices.Concat(command[1:], flags, []string{"--orphan-grace=" + grace.String()})...)
	}}
	a.Process = a.withGrace(orphanGrace)
	must(t, a.Start())
	t.Cleanup(func() {
		a.Stop()
		if log := a.Log(); harness.Crashed(log) {
			t.Errorf("the agent for %s had a data race or crashed:\n%s", env.Target, log)
		}
	})
	return a
}

// wire is a TCP proxy that can be cut. A cut loses requests and answers alike.
type wire struct {
	kubeconfig string

	mu        sync.Mutex
	open      map[net.Conn]bool
	downUntil time.Time
}

func newWire(t *testing.T, env *harness.Env, side *harness.Side) *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	backend, err := url.Parse(side.URL)
	must(t, err)
	access := side.Access
	access.URL = "https://" + listener.Addr().String() + backend.Path
	w := &wire{kubeconfig: env.Connect(access).Kubeconfig, open: map[net.Conn]bool{}}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go w.carry(client, backend.Host)
		}
	}()
	return w
}

func (w *wire) carry(client net.Conn, address string) {
	defer client.Close()
	if !w.admit(client) {
		return
	}
	backend, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer backend.Close()
		_, _ = io.Copy(backend, client) // Either direction ends with the connection.
	}()
	_, _ = io.Copy(client, backend)
}

func (w *wire) admit(client net.Conn) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Now().Before(w.downUntil) {
		return false
	}
	w.open[client] = true
	return true
}

// cut drops all connections, and refuses new ones for a while.
func (w *wire) cut(outage time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if until := time.Now().Add(outage); until.After(w.downUntil) {
		w.downUntil = until
	}
	for client := range w.open {
		client.Close()
	}
	clear(w.open)
}
