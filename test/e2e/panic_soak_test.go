//go:build soak

package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestPanicOrHangCostsOneObject(t *testing.T) {
	env := harness.New(t)
	env = env.WithProgram(env.BuildMutant(harness.Mutation{
		File: "internal/sync/workload/controller.go", Old: "	step := plan.Decide(o.facts)\n",
		New: `	switch ref.Name {
			case "panics":
				panic("on purpose")
			case "hangs", "hangs-later":
				klog.FromContext(ctx).Info("Hanging", "name", ref.Name)
				select {}
			}
			step := plan.Decide(o.facts)
		`,
	}))
	env.Down.Kubectl("create", "namespace", "hanging")
	agent := env.StartAgent("--resources=deployments", "--workers=1", "--leader-elect", "--agent-namespace=hanging")
	agent.MayPanic = true
	up := env.Place("shop")
	applyDeployments(up, "panics", "hangs")
	roundTrip(env, "shop", "sound")
	env.Up.Await(eastTarget, harness.Field(".status.failures[*].name", "hangs panics"), harness.Field(".status.failures[*].reason", "InternalError InternalError"))

	applyDeployments(up, "hangs-later")
	agent.AwaitLog("Hanging.*hangs-later")
	agent.Stop()
	env.Down.In("hanging").Expect("leases.coordination.k8s.io/kcp-syncer-east", harness.Field(".spec.holderIdentity", ""))
}
