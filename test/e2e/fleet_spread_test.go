package e2e

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// rollOut does a cluster's controller's work: all the copy's replicas are new, and some are ready.
func rollOut(down *harness.Side, replicas, ready int) {
	copied := down.Await("deployment/web", harness.Field(".spec.replicas", fmt.Sprint(replicas)))
	down.SetStatus("deployment/web", fmt.Sprintf(`{observedGeneration: %d, replicas: %d, updatedReplicas: %[2]d, readyReplicas: %d, availableReplicas: %[3]d}`,
		copied.GetGeneration(), replicas, ready))
}

func rolloutStatus(up *harness.Side) string {
	return up.Kubectl("rollout", "status", "deployment/web", "--watch=false")
}

// addRevision makes the ReplicaSet web-1, and a Pod of it.
func addRevision(down *harness.Side, pod string) {
	const owner = `ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %s, controller: true}]`
	const spec = `{containers: [{name: app, image: "web:1"}]}`
	down.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-1, `+owner+`},
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: `+spec+`}}}`, "Deployment", "web", down.Await("deployment/web").GetUID()))
	down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, `+owner+`}, spec: `+spec+`}`, pod, "ReplicaSet", "web-1", down.Get("replicaset/web-1").GetUID()))
}

func TestSplitSharesReplicasAndSumsTheStatus(t *testing.T) {
	flags := []string{"--resources=deployments,services,cronjobs,horizontalpodautoscalers", "--mirror=replicasets,pods"}
	f := newFleet(t)
	first := f.join(f.Env, flags...)
	f.join(f.WithTarget("west"), flags...)
	f.define("wide", "mode: Split", "east=2", "west=1", "north=3")
	up := f.use("shop", "wide")
	up.Apply(deployment("web", "web:1"))
	up.Kubectl("scale", "deployment/web", "--replicas=6")
	up.Kubectl("expose", "deployment/web", "--port=80")
	up.Kubectl("create", "cronjob", "report", "--image=a", "--schedule=@daily")
	east, west := f.in("east", "shop"), f.in("west", "shop")

	rollOut(east, 4, 4)
	rollOut(west, 2, 1)
	up.Await("deployment/web", harness.Field(".status.replicas", "6"), harness.Field(".status.readyReplicas", "5"))
	harness.Includes(t, "the rollout", rolloutStatus(up), "5 of 6")
	rollOut(west, 2, 2)
	up.AwaitOutput(`deployment "web" successfully rolled out`, "rollout", "status", "deployment/web", "--watch=false")
	up.Await("service/web", heldBy("east", "west"), harness.Field(".spec.clusterIP", east.Await("service/web").Field(".spec.clusterIP")))
	up.Await("cronjob/report", heldBy("east"))
	up.Kubectl("autoscale", "deployment/web", "--max=9")
	up.AwaitWarning("hpa/web", "an autoscaler cannot work where replicas are split")
	up.Expect("hpa/web", heldBy())

	t.Log("the Pods of both show, under one revision of a name that both use")
	addRevision(west, "web-west")
	up.Await("replicaset/web-1", heldBy("west"))
	addRevision(east, "web-east")
	revision := up.Await("replicaset/web-1", heldBy("east"))
	for _, target := range []string{"east", "west"} {
		up.Await("pod/web-"+target, heldBy(target), harness.Field(".metadata.ownerReferences[0].uid", string(revision.GetUID())))
	}

	t.Log("a move that cannot start leaves the shares as they are")
	f.Up.Kubectl("label", "ns/shop", "kcp-syncer.dev/target=wset")
	up.AwaitWarning("deployment/web", "the cluster wset has no SyncTarget")
	up.Kubectl("scale", "deployment/web", "--replicas=3")
	rollOut(east, 2, 2)
	rollOut(west, 1, 1)
	up.Await("deployment/web", harness.Field(".status.readyReplicas", "3"))
	up.Expect("hpa/web", heldBy())
	f.Up.Kubectl("label", "ns/shop", "kcp-syncer.dev/target-")
	up.Kubectl("scale", "deployment/web", "--replicas=6")
	rollOut(east, 4, 4)

	t.Log("a cluster that joins takes its share")
	f.join(f.WithTarget("north"), flags...)
	rollOut(f.in("north", "shop"), 3, 3)
	rollOut(east, 2, 2)
	rollOut(west, 1, 1)
	up.Await("deployment/web", harness.Field(".status.replicas", "6"), harness.Field(".status.readyReplicas", "6"))
	up.Expect("cronjob/report", heldBy("east"))

	t.Log("the next living one speaks, and no share moves")
	first.Stop()
	up.Await("deployment/web", harness.Field(".status.replicas", "4"))
	up.Await("replicaset/web-1", heldBy("west"))
	west.Expect("deployment/web", harness.Field(".spec.replicas", "1"))
	first.Start()
	up.Await("deployment/web", harness.Field(".status.replicas", "6"))

	t.Log("a drain gives its share back")
	f.set("north", "draining: true")
	rollOut(east, 4, 4)
	rollOut(west, 2, 2)
	up.Await("deployment/web", heldBy("east", "west"), harness.Field(".status.readyReplicas", "6"), harness.Field(`.metadata.annotations.status\.kcp-syncer\.dev/north`, ""))
	east.Expect("pod/web-east", harness.Field(".metadata.deletionTimestamp", ""))
}

func TestEachRunsACopyEverywhereAndDataOnce(t *testing.T) {
	f := newPair(t, "--resources=deployments,services,persistentvolumeclaims,jobs")
	f.define("all", "mode: Each", "west", "east")
	up := f.use("shop", "all")
	up.Apply(deployment("web", "web:1") + "\n---\n" + claimNamed("data") + "\n---\n" + deploymentMounting("db", "data"))
	up.Apply(jobAround("once", `containers: [{name: app, image: a}]`))
	up.Kubectl("expose", "deployment/db", "--port=5432")
	east, west := f.in("east", "shop"), f.in("west", "shop")

	rollOut(east, 1, 1)
	rollOut(west, 1, 0)
	up.Await("deployment/web", harness.Field(".status.updatedReplicas", "2"), harness.Field(".status.readyReplicas", "1"))
	harness.Includes(t, "the rollout", rolloutStatus(up), "Waiting")
	rollOut(west, 1, 1)
	up.AwaitOutput(`deployment "web" successfully rolled out`, "rollout", "status", "deployment/web", "--watch=false")
	for _, ref := range []string{"deployment/db", "pvc/data", "job/once"} {
		up.Await(ref, heldBy("west"))
		east.ExpectAbsent(ref)
	}
	up.AwaitWarning("service/db", "Cluster east: the Pods of deployments.apps/db run in west")

	t.Log("back to One keeps the cluster with the data")
	bindToVolume(west, "data")
	f.define("all", "mode: One", "east", "west")
	up.Await("deployment/web", heldBy("west"), harness.Field(".status.readyReplicas", "1"))
	f.Up.Expect("ns/shop", harness.Field(placedOn, "west"))
}

func TestLateClaimGoesToTheClusterOfItsWorkload(t *testing.T) {
	const resources = "--resources=deployments,persistentvolumeclaims"
	f := newFleet(t)
	f.join(f.Env, resources)
	second := f.join(f.WithTarget("west"), resources)
	f.define("all", "mode: Each", "east", "west")
	f.Up.Kubectl("create", "namespace", "shop")
	up := f.Up.In("shop")
	up.Apply(deploymentMounting("db", "data"))
	up.Kubectl("label", "deployment/db", "kcp-syncer.dev/target=west")
	up.Await("deployment/db", heldBy("west"))
	f.use("shop", "all")
	f.Up.Await("ns/shop", harness.Field(placedOn, "east,west"))
	up.Kubectl("label", "deployment/db", "kcp-syncer.dev/target-")

	second.Stop()
	up.Apply(claimNamed("data") + "\n---\n" + claimNamed("spare"))
	up.Await("pvc/spare", heldBy("east"))
	second.Start()
	up.Await("pvc/data", heldBy("west"))
	up.Expect("deployment/db", heldBy("west"))
	f.in("east", "shop").ExpectAbsent("pvc/data")
}

func TestDataKeepsASplitNamespaceWholeAgainstOneOfItsClusters(t *testing.T) {
	f := newPair(t, "--resources=deployments,services,persistentvolumeclaims")
	f.define("wide", "mode: Split", "west=2", "east=1")
	up := f.use("shop", "wide")
	up.Apply(deployment("web", "web:1") + "\n---\n" + claimNamed("data") + "\n---\n" + deploymentMounting("db", "data"))
	up.Kubectl("expose", "deployment/db", "--port=5432")
	east, west := f.in("east", "shop"), f.in("west", "shop")
	bindToVolume(west, "data")
	up.Await("deployment/web", heldBy("east", "west"))
	up.Await("service/db", heldBy("east", "west"))
	service := west.Await("service/db")

	f.Up.Kubectl("label", "ns/shop", "kcp-syncer.dev/target=east")
	up.AwaitWarning("deployment/db", "its data is here")
	up.Kubectl("scale", "deployment/web", "--replicas=6")
	rollOut(west, 4, 4)
	rollOut(east, 2, 2)
	up.Await("deployment/web", harness.Field(".status.readyReplicas", "6"))
	west.Expect("service/db", harness.Field(".metadata.uid", string(service.GetUID())))

	t.Log("without the data, the move finishes")
	up.Kubectl("delete", "deployment/db", "pvc/data")
	up.Await("deployment/web", heldBy("east"))
	up.Await("service/db", heldBy("east"))
	rollOut(east, 6, 6)
}

func TestRunningJobKeepsItsClusterWhenEachBecomesOne(t *testing.T) {
	f := newPair(t, "--resources=jobs")
	f.define("all", "mode: Each", "west", "east")
	up := f.use("shop", "all")
	f.Up.Await("ns/shop", harness.Field(placedOn, "west,east"))
	up.Apply(jobAround("once", `containers: [{name: app, image: a}]`))
	up.Await("job/once", heldBy("west"))

	f.set("west", "unschedulable: true")
	f.define("all", "mode: One", "west", "east")
	up.AwaitWarning("job/once", "has yet to finish here")
	f.Up.Expect("ns/shop", harness.Field(placedOn, "west,east"))

	up.Kubectl("delete", "job/once")
	f.Up.Await("ns/shop", harness.Field(placedOn, "east"))
}
