//go:build soak

package e2e

import (
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestRestoreThatLosesANamespaceWithACutName(t *testing.T) {
	env, name := harness.New(t).WithNewKCP(), strings.Repeat("long", 15)
	env.StartAgent("--resources=deployments", noGrace, "--orphan-limit=1")
	backup := backUp(t, env.KCP)
	applyDeployments(env.Place(name), "one", "two")
	expectUntouched := awaitCopies(env.Mapped(name), "deployment/one", "deployment/two")
	env.AwaitIdle()

	restore(t, env.KCP, backup)
	resumeAfterRestore(env)
	env.Up.Await(eastTarget, harness.Condition("OrphansHeld", "True"))
	expectUntouched()
	applyDeployments(env.Place(name), "one", "two")
	env.Up.Await(eastTarget, harness.Field(orphansHeld+".reason", "NoOrphans"))
}

func TestOnePatchInTheHomeEndsThePauseAfterARestore(t *testing.T) {
	e := newEstate(t, harness.New(t).WithNewKCP())
	e.onboard()
	e.enrol("east", fewResources).launch()
	shop := deployIn(e.teams, "shop")
	down := copiesOf(shop, "east")
	down.Await("deployment/web")
	backup := backUp(t, e.KCP)
	shop.Up.Apply(deployment("web", "web:2"))
	down.Await("deployment/web", harness.Field(firstImage, "web:2"))
	expectUntouched := awaitCopies(copiesOf(deployIn(e.teams, "lost"), "east"), "deployment/web")
	e.AwaitIdle()

	restore(t, e.KCP, backup)
	awaitPauseAfterRestore(shop)
	advice := e.Up.Await(eastTarget, harness.Condition("Restored", "True")).Field(`.status.conditions[?(@.type=="Restored")].message`)
	e.set("east", "unschedulable: true")
	shop.Up.Await(eastTarget, harness.Field(".spec.unschedulable", "true"), harness.Field(".spec.paused", "true"))
	down.Expect("deployment/web", harness.Field(firstImage, "web:2"))
	e.Up.Patch(eastTarget, strings.Split(advice, "'")[1])
	down.Await("deployment/web", harness.Field(firstImage, "web:1"))
	e.Up.Await(eastTarget, harness.Condition("Restored", ""))

	t.Log("a workspace that the restore has lost is left alone")
	expectUntouched()
}
