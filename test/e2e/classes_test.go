package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestWhatOnlyTheWorkspaceHasRunsOrIsRefused(t *testing.T) {
	env := harness.New(t)
	startAdmission(env, "--resources=deployments,pods,services,persistentvolumeclaims", "--mirror=pods,replicasets",
		"--show=priorityclasses,runtimeclasses,storageclasses", "--serve-only=persistentvolumes")
	env.Up.AwaitServed("priorityclasses", "runtimeclasses", "storageclasses", "persistentvolumes")
	runScenarios(t, env, map[string]func(scenario){
		"a copy of a mirror runs":   copyOfAMirrorRuns,
		"its own priority is plain": ownPriorityIsPlain,
		"other classes are refused": otherClassesAreRefused,
	})
}

func copyOfAMirrorRuns(s scenario) {
	s.up.Apply(accountNamed("first") + "\n---\n" + serviceWithSpec("web", `ports: [{port: 80}]`))
	f := family{s.up, s.down()}
	f.release("first")
	f.addPod("web-first-a", "first")
	manifest := s.up.Kubectl("get", "pod/web-first-a", "-o", "yaml")
	s.up.Kubectl("create", "-f", s.env.File("pod.yaml", strings.Replace(manifest, "\n  name: web-first-a\n", "\n  name: debug\n", 1)))
	f.down.Await("pod/debug", harness.Field(".spec.containers[0].image", "web:first"))
	s.up.Patch("pod/debug", `metadata: {labels: {kcp-syncer.dev/target: ""}}`)
	f.down.AwaitGone("pod/debug")

	elsewhere := s.env.Place(s.up.Namespace + "-too")
	_, err := elsewhere.TryKubectl("create", "-f", s.env.File("pod.yaml", strings.Replace(manifest, "\n  namespace: "+s.up.Namespace, "", 1)))
	harness.Refused(s.T, "a Pod of the mirror's name", err, "give it another name")
}

func ownPriorityIsPlain(s scenario) {
	const class = `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: 1000000}`
	s.up.Apply(deploymentWith("web", `{priorityClassName: of-a-chart, `+oneContainer+`}`))
	down := s.down()
	down.Await("deployment/web")
	s.up.Apply(fmt.Sprintf(class, "of-a-chart"))
	s.up.Apply(podWithSpec("bare", `priorityClassName: of-a-chart, `+oneContainer))
	down.Await("pod/bare", harness.Field(".spec.priority", "0"))
	s.up.AwaitWarning("pod/bare", "DefaultPriority")
	down.Await("deployment/web", harness.Field(".spec.template.spec.priorityClassName", ""))
	down.ExpectAbsent("priorityclass/of-a-chart")

	s.up.Delete("priorityclass/of-a-chart")
	s.up.Patch("deployment/web", `spec: {replicas: 2}`)
	down.Await("deployment/web", harness.Field(".spec.replicas", "2"), harness.Field(".spec.template.spec.priorityClassName", ""))
	harness.Refused(s.T, "a class that is nowhere", s.up.TryApply(podWithSpec("late", `priorityClassName: of-a-chart, `+oneContainer)), "no PriorityClass")
}

func otherClassesAreRefused(s scenario) {
	s.up.Apply(storageClass("of-a-chart", "example.com/disk") + `
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: of-a-chart}, handler: runc}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: of-a-chart}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}`)
	claimWith := func(field string) string {
		return strings.Replace(claimNamed("data"), "spec: {", "spec: {"+field+": of-a-chart, ", 1)
	}
	for resource, manifest := range map[string]string{
		"runtimeclasses":    deploymentWith("web", `{runtimeClassName: of-a-chart, `+oneContainer+`}`),
		"storageclasses":    claimWith("storageClassName"),
		"persistentvolumes": claimWith("volumeName"),
	} {
		harness.Refused(s.T, manifest, s.up.TryApply(manifest), resource+"/of-a-chart was made in the workspace")
	}

	s.up.Apply(strings.Replace(claimWith("storageClassName"), "metadata: {", `metadata: {labels: {kcp-syncer.dev/target: ""}, `, 1))
	s.up.Patch("pvc/data", `metadata: {labels: null}`)
	s.up.AwaitWarning("pvc/data", "ask the cluster's operator to make it there")
}
