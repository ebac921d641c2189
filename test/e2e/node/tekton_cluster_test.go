package node

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/tekton"
)

func TestTaskRunsSyncToTektonInTheCluster(t *testing.T) {
	env := harness.New(t)
	installTektonInCluster(t, env)
	env.StartAgent("--resources=tasks.tekton.dev,taskruns.tekton.dev")

	t.Run("a Task gives a result", func(t *testing.T) {
		t.Parallel()
		env := env.For(t)
		up := env.Place("scripts")
		up.Apply(`{apiVersion: tekton.dev/v1, kind: Task, metadata: {name: greet}, spec: ` + greetingSpec + `}`)
		env.Mapped("scripts").Await("task/greet")
		up.Apply(taskRunOf(`taskRef: {name: greet}`))
		awaitGreeting(up)
		up.Expect(taskRun, harness.Field(".spec.timeout", ""))
		down := env.Mapped("scripts")
		down.Expect(taskRun, harness.Field(".spec.timeout", "1h0m0s"))

		up.Delete(taskRun)
		up.AwaitGone(taskRun)
		down.AwaitGone(taskPod)
	})
	t.Run("a run is cancelled", func(t *testing.T) {
		t.Parallel()
		up := env.For(t).Place("cancel")
		up.Apply(taskRunOf(waitingTask))
		up.Await(taskRun, harness.Field(".status.conditions[0].reason", "Running"))
		up.Patch(taskRun, `spec: {status: TaskRunCancelled}`)
		awaitOutcome(up, taskRun, "TaskRunCancelled")
	})
	t.Run("the webhook's refusal comes up", func(t *testing.T) {
		t.Parallel()
		up := env.For(t).Place("invalid")
		up.Apply(taskRunOf(invalidTask))
		up.AwaitWarning(taskRun, "validation.webhook.pipeline.tekton.dev")
	})
}

// installTektonInCluster leaves out the webhook that checks ConfigMaps, which would also judge those of a Tekton
// in a workspace. The other two cover only Tekton's kinds, which no other test makes in the cluster.
func installTektonInCluster(t *testing.T, env *harness.Env) {
	down := env.Down.In(tekton.Namespace)
	manifest := tektonManifest(t, env)
	down.Kubectl("apply", "--server-side", "-f", manifest)
	t.Cleanup(func() { down.Kubectl("delete", "--ignore-not-found", "--wait=false", "-f", manifest) })
	logTektonOnFailure(t, down)
	down.Delete("validatingwebhookconfiguration/config.webhook.pipeline.tekton.dev")
	down.Delete("deployment/tekton-events-controller") // It has no work here.

	down.Await("deployment/tekton-pipelines-controller", harness.Condition("Available", "True"))
	down.Await("deployment/tekton-pipelines-webhook", harness.Condition("Available", "True"))
	for _, ref := range []string{
		"mutatingwebhookconfiguration/webhook.pipeline.tekton.dev",
		"validatingwebhookconfiguration/validation.webhook.pipeline.tekton.dev",
	} {
		down.Await(ref, harness.Contains(".webhooks[*].rules", "taskruns"))
	}
}
