package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// declineUnregister says no, and checks that the plan named these things.
func declineUnregister(t *testing.T, env *harness.Env, args []string, plan ...string) {
	t.Helper()
	result := env.SyncerWithInput("n\n", args...)
	harness.Equal(t, "the exit code after a no", result.Code, 1)
	harness.Includes(t, "the plan", result.Stdout, plan...)
	harness.Includes(t, "the question", result.Stderr, "Go on? [y/N]", "nothing was changed")
}

func acceptUnregister(t *testing.T, env *harness.Env, args []string) {
	t.Helper()
	if result := env.SyncerWithInput("y\n", args...); result.Code != 0 {
		t.Fatalf("syncer %q failed:\n%s%s", args, result.Stdout, result.Stderr)
	}
	harness.Includes(t, "a second run's output", env.Syncer(args...).Stdout, "Nothing of east is left")
}

func TestUnregisterDrains(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,persistentvolumeclaims")
	up := env.Place("shop")
	up.Apply(deployment("web", "web:1") + "\n---\n" + claimNamed("data"))
	applyDeployments(env.Place("stall"), "web")
	down, stall := env.Mapped("shop"), env.Mapped("stall")
	expectUntouched := awaitCopies(down, "deployment/web", "pvc/data")
	stall.Await("deployment/web")
	claim := down.Get("pvc/data")

	command := []string{"unregister", "east", "--from-kubeconfig", env.Up.Kubeconfig}
	declineUnregister(t, env, command, "shop/deployments.apps/web", "The SyncTarget east will be deleted")
	env.Up.Expect(eastTarget, harness.Field(".spec.draining", ""))
	expectUntouched()

	acceptUnregister(t, env, command)
	down.ExpectAbsent("deployment/web")
	down.Expect("pvc/data", stillIs(claim), harness.Field(retainedMark, "east"))
	up.Expect("deployment/web", harness.Field(".metadata.finalizers", ""))
	env.Down.AwaitGone("ns/" + stall.Namespace)
	env.Up.ExpectAbsent(eastTarget)
	up.AwaitGone("secret/kcp-syncer-anchor-east")
}

func TestLostClusterIsReplaced(t *testing.T) {
	const resources = "--resources=deployments,jobs,persistentvolumeclaims"
	env := harness.New(t)
	agent := env.StartAgent(resources)
	up := env.Place("shop")
	applyDeployments(up, "web", "deleted")
	up.Apply(jobAround("once", `containers: [{name: app, image: a}]`) + "\n---\n" + claimNamed("data"))
	down := env.Mapped("shop")
	awaitCopies(down, "deployment/web", "deployment/deleted", "job/once", "pvc/data")
	down.Patch("pvc/data", `spec: {volumeName: disk}`)
	up.Await("pvc/data", harness.Field(".spec.volumeName", "disk"))
	agent.Kill()
	up.Delete("deployment/deleted")

	spare := env.WithNewCluster()
	successor := spare.LaunchAgent(resources)
	harness.Equal(t, "the exit code under a name that is in use", successor.AwaitExit(), 1)
	harness.Includes(t, "the refusal", successor.Log(), string(env.Down.Get("ns/kube-system").GetUID()), "syncer unregister east --force")
	harness.Equal(t, "the second cluster's namespaces", len(spare.MappedNamespaces()), 0)

	command := []string{"unregister", "east", "--from-kubeconfig", env.Up.Kubeconfig, "--force"}
	declineUnregister(t, env, command, "shop/jobs.batch/once", "running in two clusters")
	up.Expect("deployment/deleted")
	env.Up.Expect(eastTarget)

	acceptUnregister(t, env, command)
	freed := harness.Field(".metadata.finalizers", "")
	up.ExpectAbsent("deployment/deleted")
	up.Expect("deployment/web", freed)
	up.Expect("job/once", freed, harness.Condition("Failed", "True"))
	up.Expect("pvc/data", freed, harness.Field(retainedMark, "east"), harness.Field(".spec.volumeName", ""))

	successor.Start()
	spare.Mapped("shop").Await("deployment/web")
	roundTrip(spare, "shop", "later")
	spare.Mapped("shop").ExpectAbsent("job/once")
}
