package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestForcedUnregisterLeavesTheSurvivorsValues(t *testing.T) {
	const resources = "--resources=deployments,services"
	f := newFleet(t)
	f.join(f.Env, resources)
	lost := f.join(f.WithTarget("west"), resources)
	f.define("all", "mode: Each", "east", "west")
	up := f.use("shop", "all")
	up.Apply(deployment("web", "web:1"))
	up.Kubectl("expose", "deployment/web", "--port=80")
	rollOut(f.in("east", "shop"), 1, 1)
	rollOut(f.in("west", "shop"), 1, 1)
	up.Await("deployment/web", harness.Field(".status.readyReplicas", "2"))
	address := harness.Field(".spec.clusterIP", f.in("east", "shop").Await("service/web").Field(".spec.clusterIP"))
	service := up.Await("service/web", heldBy("east", "west"), address)
	lost.Kill()

	// A value that was taken out and put back would show in the generation.
	if result := f.Syncer("unregister", "west", "--from-kubeconfig", f.Up.Kubeconfig, "--force", "--yes"); result.Code != 0 {
		t.Fatalf("unregister failed:\n%s%s", result.Stdout, result.Stderr)
	}
	up.Expect("service/web", heldBy("east"), address, harness.Field(".metadata.generation", service.Field(".metadata.generation")))
	up.Expect("deployment/web", heldBy("east"), harness.Field(`.metadata.annotations.status\.kcp-syncer\.dev/west`, ""))
	up.Await("deployment/web", harness.Field(".status.readyReplicas", "1"))
}

func TestSurvivorOfAFailoverAnswersForTheLostCluster(t *testing.T) {
	f := newFleet(t)
	gateway := f.StartGateway()
	flags := gateway.AgentFlags("--resources=deployments,services", "--mirror=replicasets,pods")
	lost := f.join(f.Env, flags...)
	f.join(f.WithTarget("west"), flags...)
	f.allowShortFailover()
	f.define("eu", "failoverAfter: 1s", "east", "west")
	up := f.use("shop", "eu")
	up.Apply(deployment("web", "web:1"))
	up.Kubectl("expose", "deployment/web", "--port=80")
	runPod := func(target string) (log string) {
		down, pod := f.in(target, "shop"), "web-"+target
		addRevision(down, pod)
		down.Kubectl("label", "pod/"+pod, "app=web")
		log = startLogNode(t, f.targets[target]).bind(f.targets[target], down, pod)
		down.SetStatus("pod/"+pod, `{phase: Running, conditions: [{type: Ready, status: "True"}]}`)
		up.Await("pod/"+pod, harness.Condition("Ready", "True"), harness.Field(".metadata.labels.app", "web"))
		return log
	}
	runPod("east")

	lost.Stop()
	up.Await("pod/web-east", harness.Field(".status.phase", "Unknown"), harness.Condition("Ready", "False"))
	log := runPod("west")
	harness.Equal(t, "the log", f.Connect(gateway.Through(f.Up.Access)).In("shop").Kubectl("logs", "deployment/web"), log)

	address := harness.Field(".spec.clusterIP", f.in("west", "shop").Await("service/web").Field(".spec.clusterIP"))
	up.Await("service/web", address)
	acceptUnregister(t, f.Env, []string{"unregister", "east", "--from-kubeconfig", f.Up.Kubeconfig, "--force"})
	up.ExpectAbsent("pod/web-east")
	up.Expect("service/web", heldBy("west"), address)
	up.Expect("replicaset/web-1", heldBy("west"), notBeingDeleted)
	f.in("west", "shop").Expect("pod/web-west", notBeingDeleted)
}

// allowShortFailover takes the lower limit of failoverAfter out of the schema. The clean stop of an agent then leads to a
// failover within seconds.
func (f fleet) allowShortFailover() {
	f.t.Helper()
	f.Up.Kubectl("patch", "customresourcedefinitions/placements.kcp-syncer.dev", "--type=json", "--patch",
		`[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/failoverAfter/x-kubernetes-validations"}]`)
	harness.Eventually(f.t, "kcp takes a short failoverAfter", func() error {
		return f.Up.TryApply(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: Placement, metadata: {name: plain}, spec: {failoverAfter: 1s}}`)
	})
}
