package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const placedOn = `.metadata.annotations.kcp-syncer\.dev/placed`

// fleet is one workspace with several targets. They may share a physical cluster, in which each has its own namespaces.
type fleet struct {
	*harness.Env
	t       *testing.T
	targets map[string]*harness.Env
}

func newFleet(t *testing.T) fleet { return fleet{harness.New(t), t, map[string]*harness.Env{}} }

// newPair returns a fleet that east and west have joined with the same flags.
func newPair(t *testing.T, flags ...string) fleet {
	t.Helper()
	f := newFleet(t)
	f.join(f.Env, flags...)
	f.join(f.WithTarget("west"), flags...)
	return f
}

// join starts an agent whose SyncTarget has its name for a label too.
func (f fleet) join(env *harness.Env, flags ...string) *harness.Agent {
	f.t.Helper()
	f.targets[env.Target] = env
	agent := env.StartAgent(append(flags, "--labels=name="+env.Target)...)
	f.Up.Await("synctargets/"+env.Target, harness.Field(".status.placement.takesPart", "true"))
	return agent
}

func (f fleet) in(target, namespace string) *harness.Side {
	return f.targets[target].Down.In(namespace + "-" + f.Up.Get("synctargets/"+target).Field(".status.origin"))
}

// define applies a Placement that prefers some targets in their order. One may be written NAME=WEIGHT.
func (f fleet) define(name, spec string, targets ...string) {
	f.t.Helper()
	var groups []string
	for _, target := range targets {
		target, weight, _ := strings.Cut(target+"=1", "=")
		groups = append(groups, fmt.Sprintf("{selector: {matchLabels: {name: %s}}, weight: %s}", target, weight[:1]))
	}
	f.Up.AwaitServed("placements.kcp-syncer.dev")
	f.Up.Apply(fmt.Sprintf(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: Placement, metadata: {name: %s}, spec: {clusters: [%s], %s}}`, name, strings.Join(groups, ","), spec))
}

func (f fleet) use(namespace, placement string) *harness.Side {
	f.t.Helper()
	f.Up.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {kcp-syncer.dev/placement: %s}}}`, namespace, placement))
	return f.Up.In(namespace)
}

func (f fleet) set(target, spec string) { f.Up.Patch("synctargets/"+target, "spec: {"+spec+"}") }

func (f fleet) status() string {
	return f.Syncer("status", "--from-kubeconfig", f.Up.Kubeconfig).Stdout
}

func heldBy(targets ...string) harness.Check {
	return func(o harness.Object) error {
		holders := strings.Fields(strings.ReplaceAll(o.Field(".metadata.finalizers[*]"), "kcp-syncer.dev/", ""))
		if slices.Sort(holders); !slices.Equal(holders, targets) {
			return fmt.Errorf("it is held by %v, want %v", holders, targets)
		}
		return nil
	}
}

func TestMoveStartsOnlyWhenItCanFinish(t *testing.T) {
	f := newFleet(t)
	f.join(f.Env, "--resources=deployments,services,jobs")
	west := f.join(f.WithTarget("west"), "--resources=deployments,services")
	up := f.Place("shop")
	up.Apply(deployment("web", "web:1") + "\n---\n" + jobAround("once", `containers: [{name: app, image: a}]`))
	east := f.in("east", "shop")
	running := east.Await("deployment/web")
	east.Await("job/once")
	expectKept := func(cause string) {
		t.Helper()
		up.AwaitWarning("deployment/web", cause)
		f.Up.Await(eastTarget, harness.Contains(".status.placement.pinned[0].message", cause))
		east.Expect("deployment/web", stillIs(running), harness.Field(".metadata.deletionTimestamp", ""))
	}

	f.WithTarget("wset").Place("shop")
	expectKept("the cluster wset has no SyncTarget")
	up.Patch("deployment/web", `spec: {replicas: 3}`)
	east.Await("deployment/web", harness.Field(".spec.replicas", "3"))

	t.Log("a Namespace moves whole or not at all, and so what is new joins the rest")
	f.WithTarget("west").Place("shop")
	expectKept("west does not sync jobs.batch")
	harness.Includes(t, "syncer status", f.status(), "Pinned:", "namespaces/shop", "does not sync jobs.batch")
	f.WithTarget("west").AwaitIdle()
	up.Kubectl("expose", "deployment/web", "--port=80")
	up.Await("service/web", heldBy("east"))

	f.set("west", "unschedulable: true")
	expectKept("west is unschedulable")
	up.Delete("job/once")
	up.AwaitGone("job/once")
	for spec, cause := range map[string]string{"paused: true, draining: false": "west is paused", "paused: false, draining: true": "west is draining"} {
		f.set("west", spec)
		expectKept(cause)
	}
	west.Stop()
	expectKept("west has no running agent")
	f.set("west", "paused: false, draining: false, unschedulable: false")

	west.Start()
	up.Await("deployment/web", heldBy("west"))
	up.Await("service/web", heldBy("west"))
	f.Up.Await(eastTarget, harness.Field(".status.placement.pinned", ""))

	t.Log("a Service is told that its Pods have left")
	up.Kubectl("label", "deployment/web", "kcp-syncer.dev/target=east")
	up.AwaitWarning("service/web", "the Pods of deployments.apps/web run in east")
}

func TestPlacementChoosesOneClusterAndKeepsIt(t *testing.T) {
	f := newPair(t, "--resources=deployments,persistentvolumeclaims")
	f.set("east", "default: true")

	for spec, cause := range map[string]string{
		"mode: Some": "mode", "failoverAfter: 1m": "at least 2m", "failoverAfter: soon": "failoverAfter", "fence: true": "fence needs failoverAfter",
		"clusters: [{selector: {}, weight: 0}]":                                "weight",
		"clusters: [{selector: {matchExpressions: [{key: a, operator: In}]}}]": "need values",
	} {
		harness.Refused(t, spec, f.Up.TryApply(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: Placement, metadata: {name: bad}, spec: {`+spec+`}}`), cause)
	}

	up := f.use("shop", "eu")
	up.Apply(deployment("web", "web:1"))
	up.AwaitWarning("deployment/web", "there is no Placement eu")
	f.define("eu", "", "north")
	up.AwaitWarning("deployment/web", "no cluster qualifies: east does not match; west does not match")
	harness.Includes(t, "syncer status", f.status(), "Waiting for a cluster:", "shop/deployments.apps/web")
	f.define("eu", "", "west", "east")
	running := f.in("west", "shop").Await("deployment/web")
	f.Up.Expect("ns/shop", harness.Field(placedOn, "west"), harness.Field(`.metadata.labels.kcp-syncer\.dev/target`, ""))
	f.Up.Await("placements/eu", harness.Field(".status.runs", "west (1)"))

	t.Log("no new order, cordon, lack of a match or deletion ends the choice")
	for _, change := range []func(){
		func() { f.define("eu", "", "east", "west") },
		func() { f.set("west", "unschedulable: true") },
		func() { f.define("eu", "", "north") },
		func() { f.Up.Delete("placements/eu") },
	} {
		change()
		f.targets["west"].AwaitIdle()
		f.in("west", "shop").Expect("deployment/web", stillIs(running), harness.Field(".metadata.deletionTimestamp", ""))
	}

	t.Log("it ends where the cluster no longer matches while another qualifies")
	f.define("eu", "", "east")
	up.Await("deployment/web", heldBy("east"))
	f.Up.Await("placements/eu", harness.Field(".status.runs", "east (1)"))
	harness.Includes(t, "the columns", f.Up.Kubectl("get", "placements"), "One", "east (1)", "west does not match")
	harness.Includes(t, "syncer status", f.status(), "Placement eu (One):", "1 placed in shop", "passed over: it does not match")

	t.Log("an object's label wins, and a change from target to placement restarts nothing")
	f.set("west", "unschedulable: false")
	f.define("any", "", "west", "east")
	running = f.in("east", "shop").Await("deployment/web")
	up.Kubectl("label", "deployment/web", "kcp-syncer.dev/placement=any")
	up.Await("deployment/web", harness.Field(placedOn, "east"))
	f.in("east", "shop").Expect("deployment/web", stillIs(running))
	up.Kubectl("label", "deployment/web", "kcp-syncer.dev/target=west")
	up.Await("deployment/web", heldBy("west"), harness.Field(placedOn, ""))
}

func TestDrainMovesWhatIsNotPinned(t *testing.T) {
	f := newPair(t, "--resources=deployments,persistentvolumeclaims,jobs")
	f.define("eu", "", "east", "west")
	movable := []string{"a", "b", "c", "d", "e"}
	var letGo []func()
	for _, name := range movable {
		f.use(name, "eu").Apply(deployment("web", "web:1"))
		letGo = append(letGo, holdBack(f.in("east", name), "deployment/web"))
	}
	f.Place("named").Apply(deployment("web", "web:1"))
	f.use("data", "eu").Apply(claimNamed("data") + "\n---\n" + deploymentMounting("web", "data"))
	f.use("busy", "eu").Apply(deployment("web", "web:1") + "\n---\n" + jobAround("once", `containers: [{name: app, image: a}]`))
	bindToVolume(f.in("east", "data"), "data")
	f.in("east", "busy").Await("job/once")
	pinned := map[string]harness.Object{}
	for _, name := range []string{"named", "data", "busy"} {
		pinned[name] = f.in("east", name).Await("deployment/web")
	}

	f.set("east", "draining: true")
	f.Up.Await(eastTarget, harness.Field(".status.placement.pinned[*].reason", "Running Data Target"), harness.Condition("Drained", "False"))
	f.Up.Await("placements/eu", harness.Field(".status.runs", "east (4), west (3)"))
	f.AwaitIdle()
	harness.Equal(t, "the namespaces that move at once", strings.Count(f.Up.Kubectl("get", "namespaces", "-o", "jsonpath={.items[*]"+placedOn+"}"), "west"), 3)
	for _, release := range letGo {
		release()
	}
	for _, name := range movable {
		f.Up.In(name).Await("deployment/web", heldBy("west"))
	}
	for name, running := range pinned {
		f.in("east", name).Expect("deployment/web", stillIs(running), harness.Field(".metadata.deletionTimestamp", ""))
	}
	finishJob(f.in("east", "busy"), "once")
	f.Up.In("busy").Await("deployment/web", heldBy("west"))
	f.Up.In("busy").Await("job/once", heldBy(), harness.Field(".status.succeeded", "1"))

	t.Log("unregister stops the rest")
	acceptUnregister(t, f.Env, []string{"unregister", "east", "--from-kubeconfig", f.Up.Kubeconfig})
	f.Up.In("named").Expect("deployment/web", heldBy())
	f.Up.In("data").Expect("pvc/data", harness.Field(dataKeptIn, "east"))
}

func finishJob(down *harness.Side, name string) {
	down.Await("job/" + name)
	down.SetStatus("job/"+name, `{succeeded: 1, startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-01T00:01:00Z",
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True", lastTransitionTime: "2020-01-01T00:01:00Z"}]}`)
}
