package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const staysIn = `.metadata.annotations.kcp-syncer\.dev/stays`

// replace takes off all labels, annotations and finalizers that the manifest lacks.
func replace(env *harness.Env, up *harness.Side, manifest string) {
	up.Kubectl("replace", "-f", env.File("manifest.yaml", "---\n"+manifest))
}

func bareNamespace(name string) string {
	return `{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`
}

func TestWhatLosesItsLabelStays(t *testing.T) {
	const resources = "--resources=deployments"
	f := newFleet(t)
	eastAgent := f.join(f.Env, resources)
	f.join(f.WithTarget("west"), resources)
	f.define("split", "mode: Split", "east=3", "west=1")
	f.define("first", "", "east", "west")
	labelled := func(name, label string, replicas int) string {
		manifest := strings.Replace(deployment(name, "web:1"), "metadata: {", "metadata: {labels: {"+label+"}, ", 1)
		return strings.Replace(manifest, "spec: {", fmt.Sprintf("spec: {replicas: %d,", replicas), 1)
	}
	shop, shared := f.Place("shop"), f.use("shared", "split")
	f.Up.Apply(bareNamespace("loose"))
	loose := f.Up.In("loose")
	shop.Apply(deployment("web", "web:1"))
	shared.Apply(labelled("web", "", 4))
	loose.Apply(deployment("idle", "web:1") + "\n---\n" + labelled("own", "kcp-syncer.dev/target: east", 1) + "\n---\n" + labelled("chosen", "kcp-syncer.dev/placement: first", 1))
	untouched := []func(){awaitCopies(f.in("east", "shop"), "deployment/web"), awaitCopies(f.in("east", "loose"), "deployment/own", "deployment/chosen")}
	shares := map[string]harness.Object{}
	for target, replicas := range map[string]string{"east": "3", "west": "1"} {
		shares[target] = f.in(target, "shared").Await("deployment/web", harness.Field(".spec.replicas", replicas))
	}

	t.Log("an object that is replaced keeps its cluster, although its Placement has come to prefer another")
	f.define("first", "", "west", "east")
	replace(f.Env, loose, labelled("chosen", "kcp-syncer.dev/placement: first", 2))
	f.in("east", "loose").Await("deployment/chosen", harness.Field(".spec.replicas", "2"))
	loose.Await("deployment/chosen", heldBy("east"), harness.Field(placedOn, "east"))
	replace(f.Env, loose, deployment("own", "web:2"))
	f.in("east", "loose").Await("deployment/own", harness.Field(firstImage, "web:2"))

	t.Log("a Namespace keeps its shares")
	replace(f.Env, f.Up, bareNamespace("shared"))
	shared.Apply(labelled("later", "", 8))
	f.in("east", "shared").Await("deployment/later", harness.Field(".spec.replicas", "6"))
	f.in("west", "shared").Await("deployment/later", harness.Field(".spec.replicas", "2"))
	for target, share := range shares {
		f.in(target, "shared").Expect("deployment/web", stillIs(share), harness.Field(".metadata.generation", fmt.Sprint(share.GetGeneration())))
	}

	t.Log("a default cluster claims none of them, even while their agent is away")
	eastAgent.Kill()
	replace(f.Env, f.Up, bareNamespace("shop"))
	f.set("west", "default: true")
	f.Up.Await("ns/default", harness.Field(`.metadata.labels.kcp-syncer\.dev/target`, "west"))
	f.targets["west"].AwaitIdle()
	eastAgent.Start()
	shop.Apply(deployment("later", "web:1"))
	f.in("east", "shop").Await("deployment/later")
	f.Up.Expect("ns/shop", harness.Field(staysIn, "east"))
	shop.AwaitWarning("deployment/web", "LabelRemoved")
	loose.AwaitWarning("deployment/own", "LabelRemoved")
	loose.Expect("deployment/idle", heldBy())
	for _, expect := range untouched {
		expect()
	}

	t.Log("only the empty value stops it")
	f.WithTarget("").Place("shop")
	shop.Await("deployment/web", heldBy())
	f.Up.Await("ns/shop", harness.Field(staysIn, ""))
}

func TestDrainWithoutPlacementsStopsNothing(t *testing.T) {
	for name, flags := range map[string][]string{"all namespaces": nil, "some namespaces": {"--namespaces=shop"}} {
		t.Run(name, func(t *testing.T) {
			env := harness.New(t)
			up := env.Place("shop")
			env.StartAgent(append(flags, "--resources=deployments")...)
			up.Apply(deployment("web", "web:1"))
			down := env.Mapped("shop")
			running := down.Await("deployment/web")

			env.Up.Patch(eastTarget, `spec: {draining: true}`)
			env.Up.Await(eastTarget, harness.Field(".status.placement.pinned[*].reason", "Target"), harness.Condition("Drained", "False"))
			up.Apply(deployment("web", "web:2"))
			down.Await("deployment/web", harness.Field(firstImage, "web:2"), stillIs(running))

			env.Up.Patch(eastTarget, `spec: {removing: true}`)
			env.Up.Await(eastTarget, harness.Condition("Drained", "True"))
			down.ExpectAbsent("deployment/web")
		})
	}
}
