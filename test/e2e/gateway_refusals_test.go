package e2e

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestAgentServesOnlyPodsOfItsWorkspace(t *testing.T) {
	env := harness.New(t)
	gateway, node, link := env.StartGateway(), startLogNode(t, env), env.Link(env.Up)
	env.StartAgent(gateway.AgentFlags("--resources=deployments", "--mirror=pods,replicasets", "--from-kubeconfig="+link.Kubeconfig)...)
	f := family{env.Place("shop"), nil}
	f.up.Apply(accountNamed("first") + "\n---\n" + deployment("web", "web:0"))
	f.down = env.Mapped("shop")
	f.release("first")
	f.addPod("web", "first")
	s := gatewayShop{env, gateway, env.Connect(gateway.Through(env.Up.Access)).In("shop"), node.bind(env, f.down, "web")}
	s.awaitLog(t)

	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: operators, %s}, spec: {containers: [{name: app, image: a}]}}`
	f.down.Apply(fmt.Sprintf(pod, ""))
	node.bind(env, f.down, "operators")
	link.Set(harness.Hanging) // The agent still watches, but cannot remove the forgery.
	f.up.Apply(fmt.Sprintf(pod, fmt.Sprintf(
		`finalizers: [kcp-syncer.dev/east], labels: {kcp-syncer.dev/target: ""}, annotations: {kcp-syncer.dev/mirror: east/operators/%s}`,
		f.down.Get("pod/operators").GetUID())))
	link.AwaitVictims(t, 1)
	_, err := s.user.TryKubectl("logs", "operators")
	harness.Refused(t, "the log of a forged mirror", err, "the cluster east has no Pod shop/operators of this workspace")
}
