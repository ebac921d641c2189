package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const (
	eastTarget   = "synctargets/east"
	orphansHeld  = `.status.conditions[?(@.type=="OrphansHeld")]`
	retainedMark = `.metadata.annotations.kcp-syncer\.dev/retained`
	noGrace      = "--orphan-grace=1ms"
)

// vanish removes originals as a restore would, with no order to the agent, which must be stopped.
func vanish(up *harness.Side, refs ...string) {
	for _, ref := range refs {
		up.Patch(ref, `metadata: {finalizers: null}`)
		up.Delete(ref)
	}
}

// awaitCopies waits for copies, and returns a function that checks that they are still there.
func awaitCopies(down *harness.Side, refs ...string) (expectUntouched func()) {
	copies := map[string]harness.Object{}
	for _, ref := range refs {
		copies[ref] = down.Await(ref)
	}
	return func() {
		for ref, copied := range copies {
			down.Expect(ref, stillIs(copied))
		}
	}
}

func applyDeployments(up *harness.Side, names ...string) {
	for _, name := range names {
		up.Apply(deployment(name, "web:1"))
	}
}

func TestSweepWaitsForGraceAndBrake(t *testing.T) {
	const resources = "--resources=deployments,persistentvolumeclaims"
	env := harness.New(t)
	agent := env.StartAgent(resources)
	up := env.Place("shop")
	applyDeployments(up, "a", "b", "c")
	up.Apply(claimNamed("data"))
	down := env.Mapped("shop")
	expectUntouched := awaitCopies(down, "deployment/a", "deployment/b", "deployment/c", "pvc/data")
	claim := down.Get("pvc/data")

	agent.Stop()
	vanish(up, "deployment/a", "deployment/b", "deployment/c", "pvc/data")
	agent = env.LaunchAgent(resources)
	env.Up.Await(eastTarget, harness.Field(orphansHeld+".reason", "InGrace"), harness.Contains(orphansHeld+".message", "4 copies"))
	agent.AwaitLog(`Found a copy without an original.*shop/a`)
	roundTrip(env, "shop", "in-grace")
	expectUntouched()

	agent.Stop()
	agent = env.LaunchAgent(resources, noGrace, "--orphan-limit=2")
	const why = "4 copies have no original, more than the limit of 2"
	target := env.Up.Await(eastTarget, harness.Condition("OrphansHeld", "True"), harness.Contains(orphansHeld+".message", why))
	agent.AwaitLog(why)
	roundTrip(env, "shop", "under-the-brake")
	up.Delete("deployment/in-grace")
	up.AwaitGone("deployment/in-grace")
	down.ExpectAbsent("deployment/in-grace")
	expectUntouched()

	_, release, _ := strings.Cut(target.Field(orphansHeld+".message"), "kubectl ")
	env.Up.Kubectl(strings.Fields(release)...)
	for _, name := range []string{"a", "b", "c"} {
		down.AwaitGone("deployment/" + name)
	}
	down.Await("pvc/data", stillIs(claim), harness.Field(retainedMark, "east"))
	env.Up.Await(eastTarget, harness.Field(orphansHeld+".reason", "NoOrphans"), harness.Field(`.metadata.annotations.kcp-syncer\.dev/release-orphans`, ""))
	down.Expect("deployment/under-the-brake")
}

func TestNothingIsSweptWhileListsFail(t *testing.T) {
	env := harness.New(t)
	var status atomic.Int32
	agent := env.StartAgent("--resources=deployments,persistentvolumeclaims", noGrace, "--from-kubeconfig="+failLists(env, env.Up, "deployments", &status))
	up := env.Place("shop")
	up.Apply(deploymentWith("web", `{containers: [{name: app, image: a, envFrom: [{configMapRef: {name: settings}}]}]}`))
	up.Apply(configMapOf("settings", "1") + "\n---\n" + claimNamed("orphan"))
	down := env.Mapped("shop")
	expectUntouched := awaitCopies(down, "deployment/web", "configmap/settings", "pvc/orphan")

	for code, name := range map[int32]string{http.StatusForbidden: "forbidden", http.StatusInternalServerError: "broken"} {
		agent.Stop()
		if status.Swap(code) == 0 {
			vanish(up, "pvc/orphan")
		}
		agent.Start()
		up.Apply(claimNamed(name))
		down.Await("pvc/" + name)
		env.Up.Await(eastTarget, harness.ResourceReady("deployments.apps", "False"), harness.Condition("OrphansHeld", "True"),
			harness.Contains(orphansHeld+".message", fmt.Sprintf("(%d)", code)))
		expectUntouched()
		down.Expect("pvc/orphan", harness.Field(retainedMark, ""))
	}

	status.Store(0)
	down.Await("pvc/orphan", harness.Field(retainedMark, "east"))
	expectUntouched()
}

// failLists returns a kubeconfig for a proxy that answers lists and watches of one resource with a status, unless that is 0.
func failLists(env *harness.Env, side *harness.Side, resource string, status *atomic.Int32) string {
	return env.Intercept(side, func(w http.ResponseWriter, r *http.Request) bool {
		code := int(status.Load())
		if code == 0 || !strings.HasSuffix(r.URL.Path, "/"+resource) {
			return false
		}
		http.Error(w, http.StatusText(code), code)
		return true
	})
}

func TestWhichDeletionsAreOrders(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments,persistentvolumeclaims")
	up := env.Place("shop")
	roundTrip(env, "shop", "web")
	down := env.Mapped("shop")

	t.Log("An object that is made anew while the agent is down, with another selector, gets a new copy, and none of the old one's status.")
	old := down.Get("deployment/web")
	agent.Stop()
	vanish(up, "deployment/web")
	anew := strings.ReplaceAll(deployment("web", "web:2"), `app: "web"`, "app: other")
	up.Apply(anew)
	recorder := env.Record(env.Up)
	agent = env.LaunchAgent("--resources=deployments,persistentvolumeclaims", "--from-kubeconfig="+recorder.Kubeconfig)
	down.Await("deployment/web", harness.Replaces(old), harness.Contains(podTemplate, "web:2"))
	roundTrip(env, "shop", "later")
	up.Expect("deployment/web", harness.Field(".status.replicas", ""))
	for _, write := range recorder.Writes() {
		if strings.HasSuffix(write.URL.Path, "/web/status") {
			t.Errorf("the new copy has no status, yet the agent sent %s", write)
		}
	}

	t.Log("A deleted namespace takes its copies along, claims too.")
	env.Place("stall").Apply(deployment("web", "web:1") + "\n---\n" + claimNamed("data"))
	stall := env.Mapped("stall")
	awaitCopies(stall, "deployment/web", "pvc/data")
	env.Up.Delete("ns/stall")
	env.Up.AwaitGone("ns/stall")
	stall.ExpectAbsent("deployment/web")
	env.Down.AwaitGone("ns/" + stall.Namespace)

	t.Log("A deleted CRD does not.")
	expectUntouched := awaitCopies(down, "deployment/web", "deployment/later")
	crd := env.Up.Get("crd/deployments.apps")
	env.Up.Delete("crd/" + crd.GetName())
	env.Up.Await("crd/"+crd.GetName(), harness.Replaces(crd))
	env.Up.Await(eastTarget, harness.Field(orphansHeld+".reason", "InGrace"), harness.Contains(orphansHeld+".message", "2 copies"))
	agent.AwaitLog(`Found a copy without an original.*shop/web`)
	expectUntouched()

	t.Log("The manifest, applied again, adopts its copy with the template that it has.")
	orphan := down.Get("deployment/web")
	harness.Eventually(t, "the new CRD takes a Deployment", func() error { return up.TryApply(anew) })
	down.Await("deployment/web", harness.Field(`.metadata.annotations.kcp-syncer\.dev/upstream-uid`, string(up.Get("deployment/web").GetUID())),
		stillIs(orphan), harness.Field(".spec.template", orphan.Field(".spec.template")))
}

func TestDeletedWorkspaceLeavesItsCopies(t *testing.T) {
	const resources = "--resources=deployments,persistentvolumeclaims"
	env := harness.New(t)
	agent := env.StartAgent(resources, noGrace)
	manifests := strings.Join([]string{
		deploymentWith("web", `{containers: [{name: app, image: a, envFrom: [{secretRef: {name: key}}]}]}`), secretOf("key", "1"), claimNamed("data"),
	}, "\n---\n")
	env.Place("shop").Apply(manifests)
	down := env.Mapped("shop")
	expectUntouched := awaitCopies(down, "deployment/web", "secret/key", "pvc/data", "ns/"+down.Namespace)
	origin := env.Up.Get(eastTarget).Field(".status.origin")

	deleteWorkspaceOf(t, env)
	remedy := regexp.MustCompile(`syncer (unregister east --to-kubeconfig) FILE --origin (\w+)`).FindStringSubmatch(agent.AwaitLog("lost the workspace"))
	if remedy == nil || remedy[2] != origin {
		t.Fatalf("the agent's remedy is %q, want a command with the origin %s", remedy, origin)
	}
	expectUntouched()
	agent.Stop()

	t.Log("A rebuilt workspace with the old origin adopts the copies.")
	env = env.WithNewWorkspace()
	agent = env.StartAgent(resources, "--config="+env.File("syncer.yaml", `{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig,
  workspaces: [{kubeconfig: "`+env.Up.Kubeconfig+`", origin: "`+origin+`"}]}`))
	up := env.Place("shop")
	up.Apply(manifests)
	for _, ref := range []string{"deployment/web", "pvc/data"} {
		down.Await(ref, harness.Field(`.metadata.annotations.kcp-syncer\.dev/upstream-uid`, string(up.Get(ref).GetUID())))
	}
	env.Up.Await(eastTarget, harness.Field(orphansHeld+".reason", "NoOrphans"))
	expectUntouched()

	t.Log("Once that is gone too, the command from the log cleans the cluster.")
	env.Place("stall").Apply(deployment("web", "web:1"))
	stall, claim := env.Mapped("stall"), down.Get("pvc/data")
	stall.Await("deployment/web")
	deleteWorkspaceOf(t, env)
	agent.AwaitLog("lost the workspace")
	command := append(strings.Fields(remedy[1]), env.Down.Kubeconfig, "--origin", origin)
	declineUnregister(t, env, command, down.Namespace+"/deployments.apps/web", "namespaces/"+stall.Namespace, "persistentvolumeclaims/data")
	expectUntouched()
	acceptUnregister(t, env, command)
	down.ExpectAbsent("deployment/web")
	down.ExpectAbsent("secret/key")
	env.Down.ExpectAbsent("ns/" + stall.Namespace)
	down.Expect("pvc/data", stillIs(claim), harness.Field(retainedMark, "east"))
}

// deleteWorkspaceOf also waits for the deletion to finish, which a finalizer of the agent's could prevent.
func deleteWorkspaceOf(t *testing.T, env *harness.Env) {
	root, ref := harness.NewSide(t, env.KCP.Root.Endpoint), "workspaces/"+strings.TrimPrefix(env.Workspace.Path, "root:")
	root.Delete(ref)
	root.AwaitGone(ref)
}
