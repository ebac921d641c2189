package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// The subtests stop the agent or change its SyncTarget, so they take turns.
func TestInterruptions(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments,jobs,pods,persistentvolumeclaims")
	for name, run := range map[string]func(scenario, *harness.Agent){
		"unschedulable":      unschedulableTakesNothingNew,
		"paused":             pausedMovesOnlyTokensAndStatus,
		"job-ends-unwatched": jobEndsWhileAgentIsDown,
		"label-off-and-on":   labelComesBackMidway,
	} {
		t.Run(name, func(t *testing.T) {
			env := env.For(t)
			run(scenario{T: t, env: env, up: env.Place(name)}, agent)
		})
	}
}

// setSwitch turns on a field of the SyncTarget's spec. It restarts the agent, as nothing orders the change before
// those to other resources.
func (s scenario) setSwitch(agent *harness.Agent, name string) (turnOff func()) {
	s.up.Patch("synctarget/east", `{spec: {`+name+`: true}}`)
	agent.Restart()
	return func() { s.up.Patch("synctarget/east", `{spec: {`+name+`: false}}`) }
}

func unschedulableTakesNothingNew(s scenario, agent *harness.Agent) {
	b := prepareBacklog(s.env, s.up.Namespace)
	turnOff := s.setSwitch(agent, "unschedulable")
	b.pileUp()
	s.up.AwaitWarning("deployment/created", "TargetUnschedulable")
	b.down.Await("deployment/edited", harness.Field(firstImage, "web:2"))
	s.up.AwaitGone("deployment/deleted")
	b.down.ExpectAbsent("deployment/created")

	turnOff()
	b.awaitCleared()
}

func pausedMovesOnlyTokensAndStatus(s scenario, agent *harness.Agent) {
	b := prepareBacklog(s.env, s.up.Namespace)
	files, doomed := b.down.Credentials("deployment/bystander", podTemplate), b.down.Get("deployment/deleted")
	turnOff := s.setSwitch(agent, "paused")
	b.pileUp()
	for _, ref := range []string{"deployment/edited", "deployment/deleted"} {
		b.down.SetStatus(ref, `{replicas: 3}`)
		s.up.Await(ref, harness.Field(".status.replicas", "3"))
	}
	b.down.Delete("secret/" + files.GetName())
	b.down.Await("secret/"+files.GetName(), harness.Replaces(files))
	b.down.ExpectAbsent("deployment/created")
	b.down.Expect("deployment/edited", harness.Field(firstImage, "web:1"))
	b.down.Expect("deployment/deleted", stillIs(doomed))

	turnOff()
	b.awaitCleared()
}

func jobEndsWhileAgentIsDown(s scenario, agent *harness.Agent) {
	// The finalizer keeps the original in view once its time is up.
	s.up.Apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: once, finalizers: [example.com/hold]},
  spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: a}]}}}}`)
	// With a time to live of its own, the copy would go before anyone had seen its outcome.
	s.down().Await("job/once", harness.Field(".spec.ttlSecondsAfterFinished", ""))
	agent.Stop()
	s.down().SetStatus("job/once", `{succeeded: 1, startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-01T00:01:00Z", conditions: [
  {type: SuccessCriteriaMet, status: "True", lastTransitionTime: "2020-01-01T00:01:00Z"},
  {type: Complete, status: "True", lastTransitionTime: "2020-01-01T00:01:00Z"}]}`)
	agent.Start()

	s.up.Await("job/once", beingDeleted, harness.Condition("Complete", "True"), harness.Condition("Failed", ""), harness.Field(".status.succeeded", "1"))
	removeFinalizer(s.up, "job/once", "example.com/hold")
	s.up.AwaitGone("job/once")
	s.settle("later")
	s.down().ExpectAbsent("job/once")
}

func labelComesBackMidway(s scenario, _ *harness.Agent) {
	const containers = `containers: [{name: app, image: a}]`
	s.up.Apply(claimNamed("data"))
	s.up.Apply(deploymentMounting("web", "data"))
	s.up.Apply(jobAround("batch", containers))
	s.up.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {` + containers + `}}`)
	down := s.down()
	claim, old := bindToVolume(down, "data"), down.Await("deployment/web")
	held := map[string]func(){}
	for _, ref := range []string{"deployment/web", "job/batch", "pod/bare"} {
		held[ref] = holdBack(down, ref)
	}

	s.env.Up.Kubectl("label", "namespace", s.up.Namespace, "--overwrite", "kcp-syncer.dev/target=")
	for ref := range held {
		down.Await(ref, beingDeleted)
	}
	s.env.Place(s.up.Namespace)
	for _, letGo := range held {
		letGo()
	}

	down.Await("deployment/web", harness.Replaces(old))
	down.Await("pvc/data", stillIs(claim), harness.Field(dataKeptIn, ""))
	s.up.Await("job/batch", harness.Condition("Failed", "True"))
	s.up.Await("pod/bare", harness.Field(".status.phase", "Failed"))
	down.AwaitGone("job/batch")
	down.AwaitGone("pod/bare")
	s.settle("later")
	down.ExpectAbsent("job/batch")
	down.ExpectAbsent("pod/bare")
}
