package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// shellPodSpec runs a command on SIGTERM, and is ready once it will.
func shellPodSpec(graceSeconds int, onTerm string) string {
	return fmt.Sprintf(`{terminationGracePeriodSeconds: %d, containers: [{name: app, image: %q,
  command: [sh, -c, "trap '%s' TERM; touch /tmp/ready; sleep infinity & wait"],
  readinessProbe: {exec: {command: [test, -e, /tmp/ready]}, periodSeconds: 1}}]}`, graceSeconds, lab.BusyboxImage, onTerm)
}

func barePodOf(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}}, spec: %s}`, name, spec)
}

func TestDeletingRunningPods(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments,pods")
	up := env.Place("shop")
	patient := shellPodSpec(600, "touch /tmp/stopping; until test -e /tmp/leave; do sleep 1; done; exit 0")
	up.Apply(barePodOf("bare", patient))
	up.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: ` + patient + `}}}`)
	up.Apply(barePodOf("exits-0", shellPodSpec(30, "exit 0")))
	up.Apply(barePodOf("exits-1", shellPodSpec(30, "exit 1")))
	down := env.Mapped("shop")

	for app, ref := range map[string]string{"bare": "pod/bare", "web": "deployment/web"} {
		t.Run(ref+" is deleted upstream", func(t *testing.T) { expectGracefulEnd(t, up.For(t), down.For(t), ref, app) })
	}
	t.Run("Pods are deleted in the cluster", func(t *testing.T) {
		up, down, refs := up.For(t), down.For(t), []string{"pod/exits-0", "pod/exits-1"}
		for _, ref := range refs {
			up.Await(ref, harness.Condition("Ready", "True"))
			down.Delete(ref)
			up.Await(ref, harness.Field(".status.phase", "Failed"), harness.Field(".status.reason", "StoppedInCluster"))
			down.AwaitGone(ref)
		}
		agent.Restart()
		up.Apply(barePodOf("later", shellPodSpec(30, "exit 0")))
		up.Await("pod/later", harness.Condition("Ready", "True"))
		for _, ref := range refs {
			down.ExpectAbsent(ref)
			up.Expect(ref, harness.Field(".status.phase", "Failed"))
		}
	})
}

func expectGracefulEnd(t *testing.T, up, down *harness.Side, original, app string) {
	var pod string
	harness.Eventually(t, "the cluster has a Pod of "+app, func() error {
		pods := down.List("pods", "app="+app)
		if len(pods) != 1 {
			return fmt.Errorf("it has %d", len(pods))
		}
		pod = "pod/" + pods[0].GetName()
		return nil
	})
	down.Await(pod, harness.Condition("Ready", "True"))

	up.Kubectl("delete", original, "--cascade=foreground", "--wait=false")
	down.Await(pod, harness.Field(".metadata.deletionGracePeriodSeconds", "600"))
	harness.Eventually(t, "the program has had SIGTERM and still runs", func() error {
		_, err := down.TryKubectl("exec", pod, "--", "test", "-e", "/tmp/stopping")
		return err
	})
	up.Expect(original, harness.Contains(".metadata.finalizers", "kcp-syncer.dev/east"))

	// The container may end before the command has reported back.
	_, _ = down.TryKubectl("exec", pod, "--", "touch", "/tmp/leave")
	up.AwaitGone(original)
	down.ExpectAbsent(pod)
}

func TestOrphanedPodsKeepRunningAndAreAdopted(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=statefulsets,pods", "--mirror=pods,controllerrevisions")
	up := env.Place("shop")
	set := `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: ` + strings.Replace(shellPodSpec(30, "exit 0"), "{", "{nodeName: "+lab.NodeName+", ", 1) + `}}}`
	up.Apply(set)
	up.Apply(barePodOf("elsewhere", strings.Replace(shellPodSpec(30, "exit 0"), "{", "{nodeName: absent, ", 1)))
	up.Await("pod/db-0", harness.Condition("Ready", "True"), harness.Field(".spec.affinity", ""))
	down := env.Mapped("shop")
	running := harness.Field(".metadata.uid", string(down.Get("pod/db-0").GetUID()))

	up.Kubectl("delete", "statefulset/db", "--cascade=orphan")
	down.ExpectAbsent("statefulset/db")
	up.Await("pod/db-0", harness.Field(".metadata.ownerReferences", ""), harness.Condition("Ready", "True"))

	up.Apply(set)
	second := up.Await("statefulset/db", harness.Field(".status.readyReplicas", "1"), harness.Field(".status.updatedReplicas", "1"))
	up.Await("pod/db-0", harness.Field(".metadata.ownerReferences[*].uid", string(second.GetUID())))
	down.Expect("pod/db-0", running, harness.Field(".metadata.deletionTimestamp", ""))

	up.Await("pod/elsewhere", harness.Condition("PodScheduled", "False"), harness.Field(".spec.nodeName", "absent"))
	up.Delete("statefulset/db")
	down.AwaitGone("pod/db-0")
	up.AwaitGone("pod/db-0")
}
