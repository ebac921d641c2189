package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/test/harness"
)

const (
	returnedOf = `.metadata.annotations.kcp-syncer\.dev/returned`
	replicasOf = ".spec.replicas"
	gaveUp     = `conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, message: it has timed out, lastUpdateTime: "2999-01-01T00:00:00Z"}]`
)

// showReady writes the status of a Deployment of which some Pods are ready, with some more fields.
func showReady(cluster *harness.Side, ref string, ready int, more string) harness.Object {
	copied := cluster.Await(ref)
	return cluster.SetStatus(ref, fmt.Sprintf(`{observedGeneration: %d, replicas: %d, updatedReplicas: %[2]d, readyReplicas: %d, availableReplicas: %[3]d, conditions: null, %s}`,
		copied.GetGeneration(), max(ready, 1), ready, more))
}

func showFailed(cluster *harness.Side, ref string) {
	cluster.SetStatus(ref, fmt.Sprintf(`{observedGeneration: %d, replicas: 1, readyReplicas: 0, availableReplicas: 0, %s}`, cluster.Await(ref).GetGeneration(), gaveUp))
}

func TestMovesOverlapOrGoBack(t *testing.T) {
	const resources, web, addresses = "--resources=deployments,services", "deployment/web", ".status.loadBalancer.ingress[*].ip"
	f := newFleet(t)
	agents := []*harness.Agent{f.join(f.Env, resources), f.join(f.WithTarget("west"), resources)}
	f.define("eu", "", "east", "west")
	up := f.use("shop", "eu")
	up.Apply(deployment("web", "web:1"))
	up.Kubectl("expose", web, "--port=80", "--type=LoadBalancer")
	east, west := f.in("east", "shop"), f.in("west", "shop")
	running := showReady(east, web, 1, "")
	east.Await("service/web")
	east.SetStatus("service/web", `{loadBalancer: {ingress: [{ip: 192.0.2.1}]}}`)
	up.Await(web, harness.Field(".status.readyReplicas", "1"))
	up.Await("service/web", harness.Field(addresses, "192.0.2.1"))

	t.Log("a drain starts the new copies, and keeps the old ones until all is as ready as it was")
	f.set("east", "draining: true")
	showReady(west, web, 1, "")
	up.Await(web, heldBy("east", "west"), harness.Field(".status.readyReplicas", "2"), harness.Field(".status.replicas", "1"))
	for _, agent := range agents {
		agent.Kill()
		agent.Start()
	}
	up.Patch(web, `spec: {minReadySeconds: 5}`)
	east.Await(web, stillIs(running), notBeingDeleted, harness.Field(".spec.minReadySeconds", "5"))
	west.Await(web, harness.Field(".spec.minReadySeconds", "5"))
	showReady(west, web, 0, "")
	west.SetStatus("service/web", `{loadBalancer: {ingress: [{ip: 192.0.2.2}]}}`)
	up.Await("service/web", harness.Field(addresses, "192.0.2.1 192.0.2.2"))
	f.Up.Await(eastTarget, harness.Condition("Drained", "False"), harness.Contains(".status.conditions[*].message", "has yet to be ready in west"))
	harness.Includes(t, "syncer status", f.status(), "it keeps running in east until it is ready in west")
	east.Expect(web, stillIs(running), notBeingDeleted)
	running = showReady(west, web, 1, "")
	f.Up.Await(eastTarget, harness.Condition("Drained", "True"))
	up.Await("service/web", heldBy("west"), harness.Field(addresses, "192.0.2.2"), harness.Field(".spec.clusterIP", west.Get("service/web").Field(".spec.clusterIP")))
	f.Up.Await("ns/shop", harness.Field(movesOf, ""))

	t.Log("one that fails leaves the old copies alone, and is not tried again unasked")
	f.set("east", "draining: false")
	f.set("west", "draining: true")
	showFailed(east, web)
	up.AwaitWarning(web, "its move to east has failed, where deployments.apps/web has failed: it has timed out")
	up.Await(web, heldBy("west"), harness.Field(".status.readyReplicas", "1"))
	f.Up.Await("synctargets/west", harness.Field(pinReason, "MoveFailed"), harness.Condition("Drained", "False"))
	west.Expect(web, stillIs(running), notBeingDeleted)

	t.Log("with overlap: Never it stops first, and Drained still waits until it is ready")
	f.define("eu", "overlap: Never", "east", "west")
	up.Delete("service/web")
	up.AwaitGone("service/web")
	letGo := holdBack(west, web)
	f.Up.Kubectl("annotate", "ns/shop", "kcp-syncer.dev/returned-")
	west.Await(web, beingDeleted)
	east.ExpectAbsent(web)
	letGo()
	up.Await(web, heldBy("east"))
	f.Up.Await("synctargets/west", harness.Condition("Drained", "False"), harness.Contains(".status.conditions[*].message", "has yet to be ready in east"))

	t.Log("it then goes back to the cluster that drains")
	showFailed(east, web)
	up.Await(web, heldBy("west"))
	showReady(west, web, 1, "")
	up.Await(web, harness.Field(".status.readyReplicas", "1"))
	f.set("west", "draining: false")
	f.Up.Await("ns/shop", harness.Field(returnedOf, ""), harness.Field(movesOf, ""), harness.Field(placedOn, "west"))

	t.Log("so does a move by the target label, until that changes")
	f.Place("shop")
	showFailed(east, web)
	f.Up.Await("synctargets/west", harness.Field(pinReason, "MoveFailed"))
	up.Await(web, heldBy("west"))
	f.WithTarget("west").Place("shop")
	f.Up.Await("ns/shop", harness.Field(returnedOf, ""))
}

func TestMoveIsTriedWithItsPods(t *testing.T) {
	const resources, web = "--resources=deployments", "deployment/web"
	f := newFleet(t)
	f.join(f.Env, resources)
	f.join(f.WithTarget("west"), resources, "--pod-security-level=restricted")
	f.join(f.WithTarget("north"), resources, "--config="+f.File("north.yaml", `{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, workspaceDefaults: {objects: [
		{apiVersion: v1, kind: ResourceQuota, metadata: {name: small}, spec: {hard: {pods: "2"}}}]}}`))
	f.define("eu", "", "east", "west")
	up := f.use("shop", "eu")
	up.Apply(deployment("web", "web:1"))
	up.Kubectl("scale", web, "--replicas=3")
	east := f.in("east", "shop")
	running := east.Await(web, harness.Field(replicasOf, "3"))

	f.set("east", "draining: true")
	up.AwaitWarning(web, "the cluster west could not start it: deployments.apps/web: the cluster refuses its Pods")
	f.Up.Await(eastTarget, harness.Contains(".status.placement.pinned[0].message", `violates PodSecurity "restricted`), harness.Condition("Drained", "False"))

	t.Log("after a refusal the next cluster is asked, and all replicas count against its quota")
	f.define("eu", "", "east", "west", "north")
	f.Up.Await(eastTarget, harness.Contains(".status.placement.pinned[0].message", "its Pods exceed the ResourceQuota small: they need 3 of pods, and 2 is free"))
	east.Expect(web, stillIs(running), notBeingDeleted)
	up.Kubectl("scale", web, "--replicas=2")
	up.Await(web, heldBy("north"))
}

func TestSplitGivesUpReplicasAsOthersGetReady(t *testing.T) {
	const web = "deployment/web"
	f := newPair(t, "--resources=deployments")
	f.define("split", "mode: Split", "east")
	up := f.use("shop", "split")
	up.Apply(deployment("web", "web:1"))
	up.Kubectl("scale", web, "--replicas=4")
	east, west := f.in("east", "shop"), f.in("west", "shop")
	east.Await(web, harness.Field(replicasOf, "4"))
	showReady(east, web, 4, "")
	up.Await(web, harness.Field(".status.readyReplicas", "4"))
	// step has one cluster's Pods get ready, and expects the other to follow.
	step := func(taker *harness.Side, ready int, giver *harness.Side, left int) {
		t.Helper()
		showReady(taker, web, ready, "")
		giver.Await(web, harness.Field(replicasOf, fmt.Sprint(left)))
		showReady(giver, web, left, "")
		up.Await(web, harness.Field(".status.readyReplicas", "4"))
		giver.Expect(web, harness.Field(replicasOf, fmt.Sprint(left)), notBeingDeleted)
	}

	f.define("split", "mode: Split", "east", "west")
	west.Await(web, harness.Field(replicasOf, "2"))
	east.Await(web, harness.Field(`.metadata.annotations.kcp-syncer\.dev/surplus`, "true"), harness.Field(replicasOf, "4"))
	showReady(east, web, 2, "") // Pods that are unready for a moment are kept.
	up.Await(web, harness.Field(".status.readyReplicas", "2"))
	f.AwaitIdle()
	east.Expect(web, harness.Field(replicasOf, "4"))
	step(west, 1, east, 3)
	step(west, 2, east, 2)

	t.Log("so does a cluster that drains")
	f.set("west", "draining: true")
	east.Await(web, harness.Field(replicasOf, "4"))
	step(east, 3, west, 1)
	showReady(east, web, 4, "")
	f.Up.Await("synctargets/west", harness.Condition("Drained", "True"))
	up.Await(web, heldBy("east"), harness.Field(".status.readyReplicas", "4"))
}

func TestLateDeletionSparesARevisionThatWasTakenOver(t *testing.T) {
	const resources, mirrors, revision = "--resources=deployments", "--mirror=replicasets", "replicaset/web-1"
	f := newFleet(t)
	sent, taken := make(chan struct{}), make(chan struct{})
	noteSent := sync.OnceFunc(func() { close(sent) })
	f.join(f.Env, resources, mirrors)
	f.join(f.WithTarget("west"), resources, mirrors, "--from-kubeconfig="+f.Intercept(f.Up, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/replicasets/") {
			noteSent()
			select {
			case <-taken:
			case <-r.Context().Done():
			}
		}
		return false
	}))
	f.define("all", "mode: Each", "east", "west")
	up := f.use("shop", "all")
	up.Apply(deployment("web", "web:1"))
	east, west := f.in("east", "shop"), f.in("west", "shop")
	addRevision(west, "web-west")
	up.Await(revision, heldBy("west"))

	holdBack(west, revision)
	west.Delete(revision)
	select {
	case <-sent:
	case <-time.After(harness.Patience):
		t.Fatal("west does not show that its revision is being deleted")
	}
	addRevision(east, "web-east")
	up.Await(revision, heldBy("east"))
	close(taken)
	f.WithTarget("west").AwaitIdle()
	f.AwaitIdle()
	east.Expect(revision, notBeingDeleted)
	up.Expect(revision, heldBy("east"), notBeingDeleted)
}
