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
