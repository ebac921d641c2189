package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/forward"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// forwardPort opens a forwarded port of the Pod hook, which sends back what it gets.
func (s *hookShop) forwardPort(through lab.Access) net.Conn {
	const port = 7
	t := s.t
	must := scenario{T: t}.must
	listener, err := net.Listen("tcp", net.JoinHostPort(s.Lab.Host, "0"))
	must(err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if pod, err := listener.Accept(); err == nil {
			_, _ = io.Copy(pod, pod)
			_ = pod.Close()
		}
	}()
	s.node.ports.Open(s.Mapped("shop").Namespace, "hook", port, listener.Addr())
	server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: s.Connect(through).Kubeconfig})
	must(err)
	t.Cleanup(server.Close)
	forwarded, err := forward.Dial(t.Context(), server, "shop", "hook", port)
	must(err)
	expectEcho(t, forwarded)
	return forwarded
}

func expectEcho(t *testing.T, forwarded net.Conn) {
	t.Helper()
	_, err := forwarded.Write([]byte("ping"))
	if err == nil {
		_, err = io.ReadFull(forwarded, make([]byte, len("ping")))
	}
	if err != nil {
		t.Fatalf("the forwarded port: %v", err)
	}
}

// expectOutageDuringRestart reads an object through the gateway throughout a restart of kcp, or of a shard. Only a front proxy answers 502.
func expectOutageDuringRestart(t *testing.T, kcp *lab.Process, through lab.Access, path string) {
	t.Helper()
	client, err := rest.HTTPClientFor(through.Config())
	scenario{T: t}.must(err)
	kcp.Stop()
	started := make(chan error, 1)
	go func() { started <- kcp.Start() }()
	answers := map[string]int{}
	for end := time.Now().Add(harness.Patience); answers["200"] == 0 && time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		answer, err := client.Get(through.URL + path)
		scenario{T: t}.must(err)
		words, _ := io.ReadAll(answer.Body)
		_ = answer.Body.Close()
		if code := answer.StatusCode; code == http.StatusOK || code == http.StatusBadGateway || code == http.StatusServiceUnavailable && answer.Header.Get("Retry-After") != "" {
			answers[fmt.Sprint(code)]++
		} else if answers[string(words)]++; answers[string(words)] == 1 {
			t.Errorf("while kcp restarts, the gateway answers %s: %s", answer.Status, words)
		}
	}
	scenario{T: t}.must(<-started)
	if answers["200"] == 0 {
		t.Fatalf("the gateway has answered only %v", answers)
	}
}

func TestGatewayRolloutDropsNothing(t *testing.T) {
	env := harness.New(t)
	users, calls := balanceOver(t, env), balanceOver(t, env)
	var listeners [2]string
	flags := func(i int) []string {
		port, err := env.Lab.FreePort()
		scenario{T: t}.must(err)
		listeners[i] = net.JoinHostPort(env.Lab.Host, port)
		return []string{"--webhook-listen=" + listeners[i], "--webhook-url=https://" + calls.address, "--shutdown-delay=2s", "--shutdown-timeout=10m"}
	}
	old := env.StartGateway(flags(0)...)
	users.use(old.Address)
	calls.use(listeners[0])
	shared := *old
	shared.Address = users.address
	env.StartAgent(shared.AgentFlags(hookResources, "--cluster-admission=false")...)
	s := newHookShop(t, env, "tea")
	env.Up.Apply(s.hook(signer, "/sign"))
	env.Up.Await(signer, muted)
	forwarded := s.forwardPort(shared.Through(env.Up.Access))
	configMaps := kubernetes.NewForConfigOrDie(shared.Through(env.Up.Access).Config()).CoreV1().ConfigMaps("shop")
	write := func() error {
		order := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "order", Labels: map[string]string{"hook": "signer"}}}
		written, err := configMaps.Create(t.Context(), order, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && written.Labels["signed"] != "tea" {
			return errors.New("the webhook was not called")
		}
		return err
	}

	t.Log("kcp's first connection leads to a new replica, which no agent can reach yet")
	successor := old.StartReplica(flags(1)...)
	calls.use(listeners[1], listeners[0])
	harness.Eventually(t, "kcp knows that the webhook is muted", func() error {
		err := write()
		if err != nil && !strings.Contains(err.Error(), "is not connected to the gateway") {
			return err
		}
		scenario{T: t}.must(err)
		return nil
	})

	t.Log("the old replica is told to leave, and is then taken out of the load balancers")
	var gone atomic.Bool
	failure := make(chan error, 1)
	go func() {
		err := write()
		for ; err == nil && !gone.Load(); time.Sleep(20 * time.Millisecond) {
			err = write()
		}
		failure <- err
	}()
	scenario{T: t}.must(old.Signal(syscall.SIGTERM))
	users.use(successor.Address)
	calls.use(listeners[1])
	successor.AwaitLog("Tunnel open")
	harness.Eventually(t, "the old replica has stopped listening", func() error {
		if connection, err := net.Dial("tcp", old.Address); err == nil {
			return errors.Join(errors.New("it takes connections"), connection.Close())
		}
		return nil
	})
	expectEcho(t, forwarded)
	_ = forwarded.Close()
	harness.Eventually(t, "the old replica ends with its last stream", func() error {
		if old.Running() {
			return errors.New("it is running")
		}
		return nil
	})
	harness.Equal(t, "its exit code", old.ExitCode(), 0)
	gone.Store(true)
	if err := errors.Join(<-failure, write()); err != nil {
		t.Errorf("a write during the rollout: %v", err)
	}
}
