package node

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/tekton"
)

func TestTektonRunsOnKCP(t *testing.T) {
	env := harness.New(t)
	agent := env.LaunchAgent()
	manifest := tektonManifest(t, env)
	agent.AwaitReady()
	installTektonUpstream(t, env, manifest)

	for name, run := range map[string]func(*testing.T, *harness.Env){
		"script steps give a result":               tektonRunsScripts,
		"a Pipeline passes a result and a volume":  tektonRunsAPipeline,
		"a sidecar is stopped":                     tektonStopsASidecar,
		"a step fails":                             tektonReportsAFailure,
		"a run times out":                          tektonTimesOut,
		"a run is cancelled":                       tektonCancels,
		"a deleted run leaves nothing":             tektonDeletes,
		"Pods run on another target":               tektonUsesAnotherTarget,
		"the controller stands in for its webhook": tektonDoesWithoutItsWebhook,
		"a step ends while the agent is down":      func(t *testing.T, env *harness.Env) { tektonOutlastsTheAgent(t, env, agent) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, env.For(t))
		})
	}
}

func installTektonUpstream(t *testing.T, env *harness.Env, manifest string) {
	up := env.Up.In(tekton.Namespace)
	for _, args := range tekton.Recipe(manifest, env.Target) {
		up.Kubectl(args...)
	}
	down := env.Mapped(tekton.Namespace)
	logTektonOnFailure(t, down)
	up.Await("deployment/tekton-pipelines-controller", harness.Condition("Available", "True"))
	down.ExpectAbsent("deployment/tekton-pipelines-webhook")
	up.Expect("mutatingwebhookconfiguration/webhook.pipeline.tekton.dev", harness.Field(".webhooks[*].rules", ""))
}

func tektonRunsScripts(_ *testing.T, env *harness.Env) {
	up := env.Place("scripts")
	up.Apply(taskRunOf(greetingTask))
	awaitGreeting(up)
	up.Expect(taskPod, harness.Field(".spec.serviceAccountName", "default"), harness.Field(".spec.activeDeadlineSeconds", "5400"))
	env.Mapped("scripts").Await(taskPod, harness.Field(".status.phase", "Succeeded"))
}

func tektonRunsAPipeline(t *testing.T, env *harness.Env) {
	volume, err := tekton.Volume(env.Lab)
	if err != nil {
		t.Fatal(err)
	}
	env.Down.Apply(volume)
	up := env.Place("pipeline")
	up.Apply(tekton.Pipeline)
	awaitOutcome(up, "pipelinerun/order", "Succeeded", harness.Field(".status.results[0].value", "3 x tea"))

	up.Delete("pipelinerun/order")
	for _, side := range []*harness.Side{up, env.Mapped("pipeline")} {
		awaitNoneOf(t, side, "pods,statefulsets,persistentvolumeclaims")
	}
}

func tektonStopsASidecar(_ *testing.T, env *harness.Env) {
	up := env.Place("sidecar")
	up.Apply(taskRunOf(`taskSpec: {results: [{name: greeting}],
  sidecars: [` + scriptStep("server", "trap 'exit 0' TERM; printf 'hello world' >/tmp/word; httpd -f -p 127.0.0.1:8080 -h /tmp & wait") + `],
  steps: [` + scriptStep("fetch", "until wget -qO $(results.greeting.path) http://127.0.0.1:8080/word; do sleep 1; done") + `]}`))
	awaitGreeting(up)
	up.Await(taskPod, harness.Field(".status.phase", "Succeeded"))
}

func tektonReportsAFailure(_ *testing.T, env *harness.Env) {
	up := env.Place("failure")
	up.Apply(taskRunOf(`taskSpec: {steps: [` + scriptStep("fail", "exit 7") + `, ` + scriptStep("later", "true") + `]}`))
	awaitOutcome(up, taskRun, "StepFailed", harness.Field(".status.steps[0].terminated.exitCode", "7"))
	up.Await(taskRun, harness.Field(".status.steps[1].terminationReason", "Skipped"))
}

func tektonTimesOut(_ *testing.T, env *harness.Env) {
	up := env.Place("timeout")
	up.Apply(taskRunOf(`timeout: 30s, ` + waitingTask))
	down := env.Mapped("timeout")
	awaitOutcome(up, taskRun, "TaskRunTimeout", harness.Field(".status.podName", "job-pod"))
	up.AwaitGone(taskPod)
	down.ExpectAbsent(taskPod)
}

func tektonCancels(t *testing.T, env *harness.Env) {
	up, down := startWaitingTask(t, env, "cancel")
	up.Patch(taskRun, `spec: {status: TaskRunCancelled}`)
	awaitOutcome(up, taskRun, "TaskRunCancelled")
	up.AwaitGone(taskPod)
	down.ExpectAbsent(taskPod)
}

func tektonDeletes(t *testing.T, env *harness.Env) {
	up, down := startWaitingTask(t, env, "deletion")
	up.Delete(taskRun)
	up.AwaitGone(taskPod)
	down.ExpectAbsent(taskPod)
	awaitNoneOf(t, down, "secrets")

	up.Delete("namespace/deletion")
	up.AwaitGone("namespace/deletion")
	down.AwaitGone("namespace/" + down.Namespace)
}

func tektonUsesAnotherTarget(_ *testing.T, env *harness.Env) {
	west := env.WithTarget("west")
	west.StartAgent()
	up := west.Place("elsewhere")
	up.Apply(taskRunOf(greetingTask))
	awaitGreeting(up)
	up.Expect(taskPod, harness.Field(".metadata.finalizers", `["kcp-syncer.dev/west"]`))
}

func tektonOutlastsTheAgent(t *testing.T, env *harness.Env, agent *harness.Agent) {
	up, down := startWaitingTask(t, env, "restart")
	pod := down.Get(taskPod)

	agent.Kill()
	// The container may end before the command has reported back.
	_, _ = down.TryKubectl("exec", taskPod, "--", "touch", "/tmp/leave")
	down.Await(taskPod, harness.Field(".status.phase", "Succeeded"))
	up.Expect(taskRun, harness.Condition("Succeeded", "Unknown"))
	if err := agent.Process.Start(); err != nil {
		t.Fatal(err)
	}

	awaitOutcome(up, taskRun, "Succeeded")
	down.Expect(taskPod, harness.Field(".metadata.uid", string(pod.GetUID())))
}

func tektonDoesWithoutItsWebhook(_ *testing.T, env *harness.Env) {
	up := env.Place("unchecked")
	up.Apply(taskRunOf(invalidTask))
	awaitOutcome(up, taskRun, "PodCreationFailed", harness.Contains(".status.conditions[0].message", "steps[1].name"))
	up.ExpectAbsent(taskPod)
	up.Expect(taskRun, harness.Field(".spec.timeout", ""), harness.Field(".spec.serviceAccountName", ""))

	// kcp's garbage collector asks for this version in some runs only.
	up.Kubectl("get", "taskruns.v1beta1.tekton.dev/job")
}
