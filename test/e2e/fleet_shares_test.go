package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestSplitSharesADisruptionBudget(t *testing.T) {
	f := newPair(t, "--resources=deployments,poddisruptionbudgets")
	f.define("wide", "mode: Split", "east=2", "west=1")
	up := f.use("shop", "wide")
	up.Apply(deployment("web", "web:1"))
	up.Kubectl("scale", "deployment/web", "--replicas=6")
	up.Kubectl("create", "poddisruptionbudget", "web", "--selector=app=web", "--min-available=3")
	expectShares := func(field, east, west string) {
		t.Helper()
		f.in("east", "shop").Await("pdb/web", harness.Field(field, east))
		f.in("west", "shop").Await("pdb/web", harness.Field(field, west))
	}
	expectShares(".spec.minAvailable", "2", "1")

	t.Log("a percentage is of all replicas, and follows them")
	up.Patch("pdb/web", `spec: {minAvailable: null, maxUnavailable: 25%}`)
	expectShares(".spec.maxUnavailable", "1", "1")
	up.Kubectl("scale", "deployment/web", "--replicas=12")
	expectShares(".spec.maxUnavailable", "2", "1")
	up.Expect("pdb/web", harness.Field(".spec.maxUnavailable", "25%"))

	f.define("wide", "mode: Each", "east", "west")
	expectShares(".spec.maxUnavailable", "25%", "25%")
}

func TestJobWaitsForNeitherAHopelessPodNorAnEmptyPool(t *testing.T) {
	f := newFleet(t)
	f.join(f.withNode("west", 1), "--resources=jobs")
	f.join(f.Env, "--resources=jobs")
	f.targets["west"].Down.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: hopeless},
  spec: {nodeSelector: {site: nowhere}, containers: [{name: app, image: a, resources: {requests: {cpu: "1"}}}]}}`)
	f.define("batch", "", "east", "west")
	f.Up.Await("synctargets/west", harness.Field(".status.room.pods", "110"))
	f.Up.Kubectl("create", "namespace", "ci")
	up := f.Up.In("ci")
	applyQueuedJob(up, "first", "")
	up.Await("job/first", heldBy("west"))

	applyQueuedJob(up, "pooled", "nodeSelector: {pool: gpu}")
	up.AwaitWarning("job/pooled", "has room for it now")
	f.set("east", "grows: true")
	up.Await("job/pooled", heldBy("east"))
}
