package e2e

import (
	"io"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/test/harness"
)

// gatewayShop is a namespace with the Pod web, seen through a gateway.
type gatewayShop struct {
	env     *harness.Env
	gateway *harness.Gateway
	user    *harness.Side
	log     string
}

func (s gatewayShop) in(t *testing.T) gatewayShop {
	s.env, s.user = s.env.For(t), s.user.For(t)
	return s
}

func (s gatewayShop) awaitLog(t *testing.T) {
	t.Helper()
	s.user.For(t).AwaitOutput(s.log, "logs", "web")
}

// follow opens a container's log until the test ends.
func (s gatewayShop) follow(t *testing.T, container string) (io.ReadCloser, error) {
	pods := kubernetes.NewForConfigOrDie(s.user.Config()).CoreV1().Pods("shop")
	return pods.GetLogs("web", &corev1.PodLogOptions{Container: container, Follow: true}).Stream(t.Context())
}

func TestGatewayServesLogs(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartGateway()
	agent := env.StartAgent(gateway.AgentFlags("--resources=pods")...)
	s := gatewayShop{env, gateway, env.Connect(gateway.Through(env.Up.Access)).In("shop"), startLogNode(t, env).run(env, "shop", "web")}
	s.awaitLog(t)

	t.Run("other requests pass through", func(t *testing.T) { expectGatewayPassesWatches(t, s.in(t)) })
	t.Run("a stalled reader", func(t *testing.T) { expectStalledReaderHoldsUpNoOther(t, s.in(t)) })
	t.Run("the gateway restarts", func(t *testing.T) {
		gateway.Stop()
		gateway.Start()
		s.in(t).awaitLog(t)
	})
	t.Run("the stream limit", func(t *testing.T) { expectStreamLimit(t, s.in(t)) })
	t.Run("the agent restarts", func(t *testing.T) {
		agent.Kill()
		_, err := s.user.TryKubectl("logs", "web")
		harness.Refused(t, "a log", err, "the cluster east, which has the Pod web, is not connected")
		agent.Start()
		s.in(t).awaitLog(t)
	})
}

func expectGatewayPassesWatches(t *testing.T, s gatewayShop) {
	watch, err := kubernetes.NewForConfigOrDie(s.user.Config()).CoreV1().ConfigMaps("shop").Watch(t.Context(),
		metav1.ListOptions{FieldSelector: "metadata.name=order", TimeoutSeconds: new(int64(harness.Patience.Seconds()))})
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Stop()
	s.user.Kubectl("create", "configmap", "order")
	harness.Equal(t, "the first event", (<-watch.ResultChan()).Type, "ADDED")
	s.env.Up.In("shop").Delete("configmap/order")
	harness.Equal(t, "the second event", (<-watch.ResultChan()).Type, "DELETED")
}

func expectStalledReaderHoldsUpNoOther(t *testing.T, s gatewayShop) {
	const beyondAllBuffers = 64 << 20
	stalled, err := s.follow(t, "flood")
	if err != nil {
		t.Fatal(err)
	}
	other, err := s.follow(t, "flood")
	if err != nil {
		t.Fatal(err)
	}
	for _, log := range []io.ReadCloser{other, stalled} {
		if _, err := io.CopyN(io.Discard, log, beyondAllBuffers); err != nil {
			t.Fatal(err)
		}
	}
}

// fillTunnel opens as many streams as one tunnel carries.
func (s gatewayShop) fillTunnel(t *testing.T) (last io.ReadCloser) {
	for range tunnel.MaxStreams {
		harness.Eventually(t, "a stream opens", func() (err error) {
			last, err = s.follow(t, "app")
			return err
		})
	}
	return last
}

func expectStreamLimit(t *testing.T, s gatewayShop) {
	last := s.fillTunnel(t)
	_, err := s.user.TryKubectl("logs", "web")
	harness.Refused(t, "one more stream", err, "too many streams are open, to the cluster east")
	_ = last.Close()
	s.awaitLog(t)
}
