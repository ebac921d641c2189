package e2e

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestWebhookFailuresFollowThePolicyAndNameWhatIsAway(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartWebhookGateway()
	agent := env.StartAgent(gateway.AgentFlags(hookResources)...)
	s := newHookShop(t, env, "tea")
	env.Up.Apply(s.hook(guard, "/deny") + "\n---\n" + s.hook(signer, "/sign", "failurePolicy: Ignore"))
	expectAway := func(words string, leave, comeBack func()) {
		t.Helper()
		s.awaitRefusal("tea says no")
		s.awaitSigned(signer, "tea")
		leave()
		s.awaitRefusal(words)
		s.awaitSigned(signer, "")
		comeBack()
	}

	expectAway("the Service shop/hook in the cluster east does not answer: it has no ready Pod", func() {
		s.setReady("hook", "False")
		s.server.CloseClientConnections()
	}, func() { s.setReady("hook", "True") })
	expectAway("the agent of the cluster east is not connected to the gateway", agent.Kill, agent.Start)
	expectAway(gateway.WebhookAddress+"/kcp-syncer/gateway/", func() {
		gateway.Stop()
		env.Up.Await(eastTarget, harness.Condition("Webhooks", "False"), harness.Condition("Ready", "True"))
		env.Up.Expect(guard, muted)
	}, gateway.Start)
	expectAway("timeout=1s", func() {
		env.Up.Apply(s.hook(guard, "/hang", "timeoutSeconds: 1") + "\n---\n" + s.hook(signer, "/hang", "timeoutSeconds: 1", "failurePolicy: Ignore"))
	}, func() { env.Up.Apply(s.hook(guard, "/deny")) })

	s.awaitRefusal("tea says no")
	logs := gatewayShop{env, gateway, env.Connect(gateway.Through(env.Up.Access)).In("shop"), ""}
	s.node.run(env, "shop", "web")
	logs.fillTunnel(t)
	_, err := s.up.TryKubectl(s.write(guard)...)
	harness.Refused(t, "a write while logs fill the tunnel", err, "tea says no")

	s.server.Close()
	s.awaitRefusal("its Pod hook: connection refused")
}

func TestWebhookCallsReachOnlyWhatIsRegistered(t *testing.T) {
	env := harness.New(t)
	gateway, other := env.StartWebhookGateway(), env.WithNewWorkspace()
	env.StartAgent(gateway.AgentFlags(hookResources, "--from-kubeconfig="+env.Up.Kubeconfig, "--from-kubeconfig="+other.Up.Kubeconfig)...)
	other.Up.AwaitServed("pods", "services")
	s, neighbour := newHookShop(t, env, "tea"), newHookShop(t, other, "coffee")
	for name, shop := range map[string]*hookShop{"tea": s, "coffee": neighbour} {
		shop.Up.Apply(shop.hook(guard, "/deny"))
		shop.awaitRefusal(name + " says no")
	}

	client, err := rest.HTTPClientFor(lab.Access{URL: gateway.URL(), CA: gateway.Through(env.Up.Access).CA}.Config())
	if err != nil {
		t.Fatal(err)
	}
	post := func(url string, body []byte) string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"?timeout=2s", bytes.NewReader(body))
		request.Header.Set("Expect", "100-continue")
		answer, err := client.Do(request)
		if err != nil {
			return err.Error()
		}
		defer answer.Body.Close()
		text, _ := io.ReadAll(answer.Body)
		return string(text)
	}
	review, url := []byte(`{"request": {"uid": "1"}}`), env.Up.Get(guardTwin).Field(".webhooks[0].clientConfig.url")
	secret := strings.Split(url, "/")[7]
	harness.Includes(t, "the answer at the twin's URL", post(url, review), "tea says no")
	for what, change := range map[string][2]string{
		"a wrong secret":    {secret, strings.Repeat("0", len(secret))},
		"another Service":   {"/shop/hook/", "/shop/other/"},
		"another port":      {"/443/", "/8443/"},
		"another path":      {"/deny", "/allow"},
		"a longer path":     {"/deny", "/deny/../allow"},
		"another workspace": {env.Workspace.LogicalCluster, other.Workspace.LogicalCluster},
	} {
		harness.Includes(t, "the answer with "+what, post(strings.Replace(url, change[0], change[1], 1), review), "serves no webhook at this address")
	}
	harness.Includes(t, "the answer to a request for kcp", post("https://"+gateway.WebhookAddress+"/clusters/root/api", nil), "takes nothing but kcp's calls")
	harness.Includes(t, "the answer to a huge review", post(url, make([]byte, tunnel.MaxReview+1)), "more than 32 MiB")

	// The cluster's operator has a Pod that the Service selects.
	down := s.Mapped("shop")
	down.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: operators, labels: {app: hook}}, spec: {containers: [{name: app, image: a, ports: [{name: https, containerPort: 8443}]}]}}`)
	s.node.bind(env, down, "operators")
	s.node.ports.Open(down.Namespace, "operators", hookPort, s.server.Listener.Addr())
	down.SetStatus("pod/operators", `{conditions: [{type: Ready, status: "True"}]}`)
	s.setReady("hook", "False")
	s.server.CloseClientConnections()
	s.awaitRefusal("it has no ready Pod of this workspace")

	neighbour.caBundle = certify(t, neighbour.server, "hook."+other.Mapped("shop").Namespace+".svc")
	other.Up.Apply(neighbour.hook(guard, "/deny"))
	neighbour.awaitRefusal("not " + hookHost)
}
