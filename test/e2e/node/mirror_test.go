package node

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// mirroredWeb takes an edition.
const mirroredWeb = `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "` + lab.BusyboxImage + `", env: [{name: EDITION, value: %s}]}]}}}}`

// mirroredOthers never run: the lab has no such image, and no volumes.
const mirroredOthers = `
{apiVersion: batch/v1, kind: CronJob, metadata: {name: report}, spec: {schedule: "@every 5s", concurrencyPolicy: Forbid, jobTemplate: {
  spec: {template: {metadata: {labels: {app: report}}, spec: {restartPolicy: Never, containers: [{name: app, image: "lab.invalid/missing:1"}]}}}}}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: "` + lab.BusyboxImage + `"}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`

const webEdition = ".spec.template.spec.containers[0].env[0].value"

func TestMirrorsOfRealControllers(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments,statefulsets,cronjobs,jobs,services",
		"--mirror=pods,replicasets,jobs,persistentvolumeclaims,endpoints,endpointslices,events")
	up := env.Place("shop")
	up.Apply(fmt.Sprintf(mirroredWeb, "first") + "\n---" + mirroredOthers)

	t.Run("a Deployment and its Service", func(t *testing.T) { expectMirroredDeployment(t, up.For(t), env.For(t).Mapped("shop")) })
	t.Run("a CronJob whose image is missing", func(t *testing.T) {
		up := up.For(t)
		pod := awaitOnly(t, up, "pods", "app=report")
		up.Expect("job/"+pod.GetOwnerReferences()[0].Name, harness.Field(".metadata.ownerReferences[0].name", "report"))
		up.AwaitWarning("pod/"+pod.GetName(), "Failed to pull image")
		harness.Includes(t, "the description", up.Kubectl("describe", "pod", pod.GetName()), "Failed to pull image")
	})
	t.Run("a StatefulSet", func(t *testing.T) {
		up, down := up.For(t), env.For(t).Mapped("shop")
		up.Await("pvc/data-db-0", harness.Field(".metadata.ownerReferences", ""))
		up.AwaitWarning("pod/db-0", "FailedScheduling")
		up.Delete("statefulset/db")
		up.AwaitGone("statefulset/db")
		up.AwaitGone("pod/db-0")
		down.Expect("pvc/data-db-0", harness.Field(".metadata.deletionTimestamp", ""))
	})
	t.Run("Helm", func(t *testing.T) { expectHelmRelease(t, env.For(t)) })
}

// awaitOnly waits until a selector matches exactly one object.
func awaitOnly(t *testing.T, side *harness.Side, resource, selector string) harness.Object {
	t.Helper()
	var found []harness.Object
	harness.Eventually(t, "one of the "+resource+" has "+selector, func() error {
		if found = side.List(resource, selector); len(found) != 1 {
			return fmt.Errorf("%d have", len(found))
		}
		return nil
	})
	return found[0]
}

func expectMirroredDeployment(t *testing.T, up, down *harness.Side) {
	name := awaitOnly(t, up, "pods", "app=web").GetName()
	pod := up.Await("pod/"+name, harness.Condition("Ready", "True"), harness.Field(".spec.volumes", ""))
	set := pod.GetOwnerReferences()[0].Name
	up.Await("endpoints/web", harness.Field(".subsets[0].addresses[0].ip", pod.Field(".status.podIP")),
		harness.Field(".subsets[0].addresses[0].targetRef.namespace", "shop"), harness.Field(".metadata.ownerReferences[0].kind", "Service"))
	harness.Includes(t, "the list", up.Kubectl("get", "pods"), name, "Running")
	harness.Includes(t, "the Pod's description", up.Kubectl("describe", "pod", name), "ReplicaSet/"+set)
	harness.Includes(t, "the Deployment's description", up.Kubectl("describe", "deployment", "web"), "NewReplicaSet:   "+set)
	slice := awaitOnly(t, up, "endpointslices", "kubernetes.io/service-name=web")
	up.Await("endpointslice/"+slice.GetName(),
		harness.Field(".endpoints[0].addresses[0]", pod.Field(".status.podIP")), harness.Field(".endpoints[0].targetRef.namespace", "shop"))

	up.Delete("pod/" + name)
	down.AwaitGone("pod/" + name)
	up.AwaitGone("pod/" + name)

	const revision = `.metadata.annotations.deployment\.kubernetes\.io/revision`
	up.Apply(fmt.Sprintf(mirroredWeb, "second"))
	up.Kubectl("rollout", "status", "deployment/web", "--timeout="+harness.Patience.String())
	up.Await("replicaset/"+set, harness.Field(".spec.replicas", "0"))
	up.Kubectl("rollout", "undo", "deployment/web")
	up.Expect("deployment/web", harness.Field(webEdition, "first"), harness.Field(".spec.template.spec.volumes", ""))
	up.Await("replicaset/"+set, harness.Field(revision, "3"), harness.Field(".status.readyReplicas", "1"))
	up.Await("deployment/web", harness.Field(revision, "3"))
	harness.Equal(t, "the number of ReplicaSets", len(down.List("replicasets")), 2)
}

func expectHelmRelease(t *testing.T, env *harness.Env) {
	up := env.Place("chart")
	tryHelm := func(args ...string) error {
		_, err := lab.Output(env.Lab.Command(env.Lab.Bin("helm"), append(args,
			"--kubeconfig="+up.Kubeconfig, "--namespace=chart", "--wait", "--timeout="+harness.Patience.String())...))
		return err
	}
	helm := func(args ...string) {
		t.Helper()
		if err := tryHelm(args...); err != nil {
			t.Fatal(err)
		}
	}
	release := func(verb, edition string) []string {
		return []string{verb, "shop", "testdata/shop", "--set=image=" + lab.BusyboxImage + ",edition=" + edition}
	}

	helm(release("install", "first")...)
	up.Expect("job/prepare", harness.Condition("Complete", "True"))
	down := env.Mapped("chart")
	down.Await("deployment/web", harness.Field(".status.readyReplicas", "1"))

	harness.Refused(t, "an upgrade without the gateway", tryHelm(release("upgrade", "second")...), "unable to find api field")
	up.Expect("deployment/web", harness.Field(webEdition, "first"))

	helm("uninstall", "shop")
	down.ExpectAbsent("deployment/web")
	down.ExpectAbsent("service/web")
}
