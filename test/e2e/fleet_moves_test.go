package e2e

import (
	"errors"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const (
	movesOf   = `.metadata.annotations.kcp-syncer\.dev/moves`
	pinReason = ".status.placement.pinned[*].reason"
)

var notBeingDeleted = harness.Field(".metadata.deletionTimestamp", "")

func TestMoveWaitsForBothAgents(t *testing.T) {
	const resources = "--resources=deployments,jobs"
	f := newFleet(t)
	eastAgent, westAgent := f.join(f.Env, resources), f.join(f.WithTarget("west"), resources)
	up := f.Place("shop")
	up.Apply(deployment("web", "web:1") + "\n---\n" + deployment("quick", "web:1") + "\n---\n" + jobAround("once", `containers: [{name: app, image: a}]`))
	east := f.in("east", "shop")
	expectUntouched := awaitCopies(east, "deployment/web", "deployment/quick", "job/once")

	t.Log("a Job that runs pins its Namespace")
	westAgent.Kill()
	f.WithTarget("west").Place("shop")
	f.Up.Await(eastTarget, harness.Field(pinReason, "Running"))
	expectUntouched()

	t.Log("nothing stops for an agent that has died, although its heartbeat is recent")
	up.Delete("job/once")
	up.AwaitWarning("deployment/web", "the cluster west has not accepted it")
	east.Expect("deployment/web", notBeingDeleted)
	east.Expect("deployment/quick", notBeingDeleted)

	t.Log("a move whose first agent dies halfway is shown, and goes on when that is back")
	letGo := holdBack(east, "deployment/web")
	westAgent.Start()
	up.Await("deployment/quick", heldBy("west"))
	eastAgent.Kill()
	letGo()
	east.AwaitGone("deployment/web")
	harness.Includes(t, "syncer status", f.status(), "Unfinished moves:", "namespaces/shop", "east has yet to let go of 1 of its objects", "start the agent of east")
	f.set("west", "unschedulable: true")
	eastAgent.Start()
	up.Await("deployment/web", heldBy("west"))
	f.Up.Await("ns/shop", harness.Field(movesOf, ""))

	t.Log("the Placements' CRD comes back")
	const definition = "customresourcedefinitions/placements.kcp-syncer.dev"
	deleted := f.Up.Get(definition)
	f.Up.Delete(definition)
	f.Up.Await(definition, harness.Condition("Established", "True"), func(o harness.Object) error {
		if o.GetUID() == deleted.GetUID() {
			return errors.New("it is still the one that was deleted")
		}
		return nil
	})
	harness.Eventually(t, "kcp takes a Placement again", func() error {
		return f.Up.TryApply(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: Placement, metadata: {name: any}, spec: {}}`)
	})
	f.use("later", "any")
	f.Up.Await("ns/later", harness.Field(placedOn, "east"))
}

func TestMoveWithANarrowAgent(t *testing.T) {
	f := newFleet(t)
	up := f.Place("shop")
	f.targets["east"] = f.Env
	f.StartAgent("--resources=deployments,services", "--namespaces=shop")
	f.join(f.WithTarget("west"), "--resources=deployments")
	up.Apply(deployment("web", "web:1"))
	up.Kubectl("expose", "deployment/web", "--port=80")
	expectUntouched := awaitCopies(f.in("east", "shop"), "deployment/web", "service/web")

	t.Log("it cannot see the other cluster, and goes by that one's answer")
	f.WithTarget("west").Place("shop")
	f.Up.Await(eastTarget, harness.Contains(".status.placement.pinned[0].message", "the cluster west does not sync services"))
	expectUntouched()
	up.Delete("service/web")
	up.Await("deployment/web", heldBy("west"))

	t.Log("it accepts a Namespace that it serves, and no other")
	f.Place("shop")
	up.Await("deployment/web", heldBy("east"))
	other := f.WithTarget("west").Place("other")
	other.Apply(deployment("web", "web:1"))
	running := f.in("west", "other").Await("deployment/web")
	f.Place("other")
	f.Up.Await("synctargets/west", harness.Field(pinReason, "NotAccepted"))
	f.in("west", "other").Expect("deployment/web", stillIs(running), notBeingDeleted)
}

func TestClustersThatSyncDifferentKinds(t *testing.T) {
	f := newFleet(t)
	f.join(f.Env, "--resources=deployments,services")
	f.join(f.WithTarget("west"), "--resources=services")
	f.define("split", "mode: Split", "west", "east")
	f.define("one", "", "west", "east")
	split, one := f.use("split", "split"), f.use("one", "one")
	f.Up.Await("ns/split", harness.Field(placedOn, "west=1,east=1"))
	f.Up.Await("ns/one", harness.Field(placedOn, "west"))

	split.Apply(deployment("web", "web:1"))
	split.Kubectl("scale", "deployment/web", "--replicas=4")
	f.in("east", "split").Await("deployment/web", harness.Field(".spec.replicas", "4"))
	one.Apply(deployment("web", "web:1"))
	one.Await("deployment/web", heldBy("east"))
}

func TestAgentOfThePreviousReleaseWorksBesideThisOne(t *testing.T) {
	const resources = "--resources=deployments"
	f := newFleet(t)
	f.join(f.Env, resources)
	oldAgent := f.join(f.WithTarget("old").WithProgram(lab.PreviousSyncer), resources)
	f.define("split", "mode: Split", "east=3", "old=1")
	shared, up := f.use("shared", "split"), f.Place("shop")
	shared.Apply(deployment("web", "web:1"))
	shared.Kubectl("scale", "deployment/web", "--replicas=4")
	f.in("east", "shared").Await("deployment/web", harness.Field(".spec.replicas", "3"))
	share := f.in("old", "shared").Await("deployment/web", harness.Field(".spec.replicas", "1"))

	up.Apply(deployment("web", "web:1"))
	for _, move := range [][2]string{{"east", "old"}, {"old", "east"}} {
		from, to := f.in(move[0], "shop"), f.in(move[1], "shop")
		letGo := holdBack(from, "deployment/web")
		f.WithTarget(move[1]).Place("shop")
		from.Await("deployment/web", beingDeleted)
		to.ExpectAbsent("deployment/web")
		letGo()
		up.Await("deployment/web", heldBy(move[1]))
	}

	t.Log("its upgrade stops nothing, although it was ignoring the switch removing")
	f.set("old", "removing: true")
	oldAgent.Stop()
	f.join(f.WithTarget("old"), resources)
	f.Up.Await("synctargets/old", harness.Field(".status.protocol", "3"), harness.Field(".spec.removing", ""))
	f.targets["old"].AwaitIdle()
	f.in("old", "shared").Expect("deployment/web", stillIs(share), notBeingDeleted, harness.Field(".spec.replicas", "1"))
}
