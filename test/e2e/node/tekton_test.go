package node

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/tekton"
)

func TestTektonRunsOnKCP(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartWebhookGateway()
	agent := env.LaunchAgent(gateway.AgentFlags()...)
	manifest := tektonManifest(t, env)
	agent.AwaitReady()
	installTektonUpstream(t, env, manifest)

	t.Run("runs", func(t *testing.T) {
		for name, run := range map[string]func(*testing.T, *harness.Env){
			"script steps give a result":              tektonRunsScripts,
			"a Pipeline passes a result and a volume": tektonRunsAPipeline,
			"a sidecar is stopped":                    tektonStopsASidecar,
			"a step fails":                            tektonReportsAFailure,
			"a run times out":                         tektonTimesOut,
			"a run is cancelled":                      tektonCancels,
			"a deleted run leaves nothing":            tektonDeletes,
			"Pods run on another target":              tektonUsesAnotherTarget,
			"what is invalid is refused":              tektonRefuses,
			"an old version is converted":             tektonConverts,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				run(t, env.For(t))
			})
		}
	})
	// These take the webhook away from all others.
	tektonOutlastsTheAgent(t, env, agent)
	tektonIsAppliedAgainAndDeleted(t, env, env.Connect(gateway.Through(env.Up.Access)), manifest)
}

func installTektonUpstream(t *testing.T, env *harness.Env, manifest string) {
	up := env.Up.In(tekton.Namespace)
	up.Kubectl("apply", "--server-side", "-f", manifest)
	up.Kubectl("label", "namespace", tekton.Namespace, "kcp-syncer.dev/target="+env.Target)
	logTektonOnFailure(t, env.Mapped(tekton.Namespace))
	awaitTekton(env)
}

// awaitTekton waits until each of its webhooks is called.
func awaitTekton(env *harness.Env) {
	up := env.Up.In(tekton.Namespace)
	for _, name := range []string{"pipelines-controller", "pipelines-webhook", "events-controller"} {
		up.Await("deployment/tekton-"+name, harness.Condition("Available", "True"))
	}
	for _, plural := range []string{"tasks", "taskruns", "pipelines", "pipelineruns", "stepactions", "resolutionrequests.resolution"} {
		up.Await("crd/"+plural+".tekton.dev", harness.Contains(".spec.conversion.webhook.clientConfig.url", "/resource-conversion"))
	}
	old := env.File("old.yaml", oldTaskRun)
	up.AwaitOutput("1h0m0s", "create", "--dry-run=server", "-f", old, "-o", "jsonpath={.spec.timeout}")
	up.AwaitRefusal(`denied the request`, "create", "--dry-run=server", "-f", env.File("invalid.yaml", taskRunOf(invalidTask)))
	up.AwaitRefusal(`denied the request`, "patch", "--dry-run=server", "configmap/config-logging", "--patch", `{"data": {"zap-logger-config": "{", "loglevel.controller": "loud"}}`)
}

func tektonRunsScripts(_ *testing.T, env *harness.Env) {
	up := env.Place("scripts")
	up.Apply(taskRunOf(greetingTask))
	up.Expect(taskRun, harness.Field(".spec.timeout", "1h0m0s"), harness.Field(".spec.serviceAccountName", "default"))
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
	defer env.Down.Delete("persistentvolume/tekton")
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

func tektonUsesAnotherTarget(t *testing.T, env *harness.Env) {
	west := env.WithTarget("west")
	west.StartAgent("--labels=name=west")
	up := west.Place("elsewhere")
	up.Apply(taskRunOf(greetingTask))
	awaitGreeting(up)
	up.Expect(taskPod, harness.Field(".metadata.finalizers", `["kcp-syncer.dev/west"]`))

	t.Log("a run's label places its Pod, in any cluster that takes one")
	applyPlacement(env, "any", "clusters: [{selector: {matchLabels: {name: west}}}, {selector: {}}]", "east", "west")
	env.Up.Kubectl("create", "namespace", "spread")
	up = env.Up.In("spread")
	for _, target := range []string{"west", "east"} {
		up.Apply(strings.Replace(taskRunOf(greetingTask), "name: job", "name: job, labels: {kcp-syncer.dev/placement: any}", 1))
		awaitGreeting(up)
		up.Expect(taskPod, harness.Field(".metadata.finalizers[*]", "kcp-syncer.dev/"+target))
		up.Delete(taskRun)
		up.AwaitGone(taskPod)
		env.Up.Patch("synctargets/west", "spec: {unschedulable: true}")
	}
}

func tektonOutlastsTheAgent(t *testing.T, env *harness.Env, agent *harness.Agent) {
	up, down := startWaitingTask(t, env, "restart")
	pod := down.Get(taskPod)

	agent.Kill()
	// The container may end before the command has reported back.
	_, _ = down.TryKubectl("exec", taskPod, "--", "touch", "/tmp/leave")
	down.Await(taskPod, harness.Field(".status.phase", "Succeeded"))
	up.Expect(taskRun, harness.Condition("Succeeded", "Unknown"))
	agent.Start()

	awaitOutcome(up, taskRun, "Succeeded")
	down.Expect(taskPod, harness.Field(".metadata.uid", string(pod.GetUID())))
}

func tektonRefuses(t *testing.T, env *harness.Env) {
	up := env.Place("invalid")
	harness.Refused(t, "an invalid TaskRun", up.TryApply(taskRunOf(invalidTask)), `admission webhook "validation.webhook.pipeline.tekton.dev" denied the request`)
	up.ExpectAbsent(taskRun)
}

// oldTaskRun has a step's resources where v1 has computeResources.
var oldTaskRun = strings.NewReplacer("tekton.dev/v1", "tekton.dev/v1beta1", "name: read,", "name: read, resources: {limits: {memory: 99Mi}},").
	Replace(taskRunOf(greetingTask))

func tektonConverts(_ *testing.T, env *harness.Env) {
	up := env.Place("old")
	up.Apply(oldTaskRun)
	awaitGreeting(up)
	up.Expect(taskRun, harness.Field(".spec.taskSpec.steps[1].computeResources.limits.memory", "99Mi"))
	up.AwaitOutput("hello world", "get", "taskruns.v1beta1.tekton.dev/job", "-o", "jsonpath={.status.taskResults[0].value}")
}

// tektonIsAppliedAgainAndDeleted applies through the gateway. The manifest has an empty list, which a cluster does not store, so a
// client-side apply patches that container every time.
func tektonIsAppliedAgainAndDeleted(t *testing.T, env *harness.Env, through *harness.Side, manifest string) {
	up, down := env.Up.In(tekton.Namespace), env.Mapped(tekton.Namespace)
	for _, how := range []string{"--server-side", "--server-side=false", "--server-side"} {
		through.In(tekton.Namespace).Kubectl("apply", how, "-f", manifest)
		awaitTekton(env)
	}

	up.Kubectl("delete", "--ignore-not-found", "--wait=false", "-f", manifest)
	harness.Eventually(t, "all of Tekton has gone", func() error {
		left, err := up.TryKubectl("get", "--ignore-not-found", "-f", manifest, "-o", "name")
		for name := range strings.FieldsSeq(left) {
			if strings.HasPrefix(name, "customresourcedefinition.") {
				// The server's cleanup of a CRD gives up where it conflicts with its own last write, until the CRD changes.
				_, _ = up.TryKubectl("annotate", "--overwrite", name, "example.com/wake="+time.Now().Format("15:04"))
			}
			err = fmt.Errorf("%s is left", name)
		}
		return err
	})
	down.AwaitGone("namespace/" + down.Namespace)
	up.AwaitOutput("kcp-syncer-admission 0-kcp-syncer-defaults", "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations",
		"-o", "jsonpath={.items[*].metadata.name}")

	t.Log("with the label first")
	env.Place(tekton.Namespace)
	up.Kubectl("apply", "-f", manifest)
	awaitTekton(env)
}
