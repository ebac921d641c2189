package node

import (
	"fmt"
	"sync"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
	"github.com/kcp-syncer/syncer/test/tekton"
)

// The build may download, so it comes before TestMain enters the sandbox.
var tektonRelease, errTektonBuild = func() (tekton.Release, error) {
	if err := lab.CheckNode(); err != nil {
		return tekton.Release{}, err
	}
	return tekton.Build()
}()

var tektonImport struct {
	sync.Once
	err error
}

// tektonManifest gives the node Tekton's images, and returns the file that installs them.
func tektonManifest(t *testing.T, env *harness.Env) string {
	t.Helper()
	if errTektonBuild != nil {
		t.Fatal(errTektonBuild)
	}
	tektonImport.Do(func() { tektonImport.err = tektonRelease.Import(env.Lab.Node) })
	if tektonImport.err != nil {
		t.Fatal(tektonImport.err)
	}
	manifest, err := tektonRelease.Manifest()
	if err != nil {
		t.Fatal(err)
	}
	return env.File("release.yaml", manifest)
}

func logTektonOnFailure(t *testing.T, down *harness.Side) {
	logOnFailure(t, down, "deployment/tekton-pipelines-controller")
	logOnFailure(t, down, "deployment/tekton-pipelines-webhook")
}

func logOnFailure(t *testing.T, down *harness.Side, workload string) {
	t.Cleanup(func() {
		if t.Failed() {
			log, err := down.TryKubectl("logs", workload, "--tail=15")
			t.Logf("the log of %s ends (%v):\n%s", workload, err, log)
		}
	})
}

// The TaskRun of every case is named "job".
const taskRun, taskPod = "taskrun/job", "pod/job-pod"

func taskRunOf(spec string) string {
	return `{apiVersion: tekton.dev/v1, kind: TaskRun, metadata: {name: job}, spec: {` + spec + `}}`
}

func scriptStep(name, script string) string {
	return fmt.Sprintf(`{name: %s, image: %q, script: %q}`, name, lab.BusyboxImage, script)
}

// greetingSpec has two steps, of which the second reads what the first wrote.
var greetingSpec = `{results: [{name: greeting}], steps: [` +
	scriptStep("write", "printf hello >/workspace/word") + `, ` +
	scriptStep("read", `printf "$(cat /workspace/word) world" >$(results.greeting.path)`) + `]}`

var greetingTask = `taskSpec: ` + greetingSpec

// waitingTask runs until its step finds the file /tmp/leave.
var waitingTask = `taskSpec: {steps: [` + scriptStep("wait", "touch /tmp/started; until test -e /tmp/leave; do sleep 1; done") + `]}`

// invalidTask fits the schema, but not Tekton's rule that names of steps differ.
var invalidTask = `taskSpec: {steps: [` + scriptStep("twice", "true") + `, ` + scriptStep("twice", "true") + `]}`

// awaitOutcome waits for the end of a run, so that a wrong end fails the test at once.
func awaitOutcome(up *harness.Side, run, reason string, checks ...harness.Check) {
	up.Await(run, harness.Contains(".status.completionTime", "Z"))
	up.Expect(run, append(checks, harness.Field(".status.conditions[0].reason", reason))...)
}

func awaitGreeting(up *harness.Side) {
	awaitOutcome(up, taskRun, "Succeeded", harness.Field(".status.results[0].value", "hello world"))
}

// startWaitingTask returns both sides of a namespace once the step of waitingTask runs in it.
func startWaitingTask(t *testing.T, env *harness.Env, namespace string) (up, down *harness.Side) {
	up = env.Place(namespace)
	up.Apply(taskRunOf(waitingTask))
	up.Await(taskPod, harness.Condition("Ready", "True"))
	down = env.Mapped(namespace)
	harness.Eventually(t, "the step has started", func() error {
		_, err := down.TryKubectl("exec", taskPod, "--", "test", "-e", "/tmp/started")
		return err
	})
	return up, down
}

func awaitNoneOf(t *testing.T, side *harness.Side, resources string) {
	t.Helper()
	harness.Eventually(t, side.Namespace+" has no "+resources, func() error {
		left, err := side.TryKubectl("get", resources, "-o", "name")
		if left != "" {
			return fmt.Errorf("it has %s", left)
		}
		return err
	})
}
