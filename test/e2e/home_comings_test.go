package e2e

import (
	"syscall"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestWorkspacesComeAndGoByThemselves(t *testing.T) {
	e := newEstate(t, harness.New(t))
	broken, private := e.teams.WithChild("broken", universal), e.teams.WithChild("private", universal)
	broken.Up.Kubectl("create", "clusterrole", "kcp-syncer-east", "--verb=get", "--resource=secrets")
	e.teams.Up.Kubectl("label", "workspace/private", "tier=private")
	within := private.WithChild("within", universal)
	east := e.enrol("east", fewResources, "--selector=tier!=private")
	east.launch()
	e.onboard()
	doomed, leaving := deployIn(e.teams, "doomed"), deployIn(e.teams, "leaving")
	doomed.Up.Apply(claimNamed("data") + "\n---\n" + secretOf("key", "a") + "\n---\n" +
		deploymentWith("reader", `{containers: [{name: app, image: a, envFrom: [{secretRef: {name: key}}]}]}`))
	down, left := copiesOf(doomed, "east"), copiesOf(leaving, "east")
	awaitCopies(down, "deployment/web", "pvc/data", "secret/key")
	left.Await("deployment/web")

	t.Log("a broken workspace is named, and one that the selector leaves out gets nothing, nor does what lies within it")
	e.awaitStatus("Passed over: "+broken.Workspace.Path+" east:", "no SyncTarget owns", private.Workspace.Path+" no cluster", within.Workspace.Path+" no cluster")
	harness.Includes(t, "an upgrade beside it", east.onInstalled("--upgrade").Stderr, "need no other rights")
	east.awaitCheck(0, "2 of 3 workspaces sync")
	broken.Up.Delete("clusterrole/kcp-syncer-east")
	broken.Up.Await(eastTarget, harness.Condition("Ready", "True"))

	t.Log("a deleted workspace's workloads stop, though not during a pause, and its claims are retained")
	claim, credential := down.Get("pvc/data"), "secret/kcp-syncer-workspace-"+doomed.Up.Get(eastTarget).Field(".status.origin")
	e.set("east", "paused: true")
	doomed.Up.Await(eastTarget, harness.Field(".status.home.paused", "true"))
	e.teams.Up.Delete("workspace/doomed")
	e.teams.Up.AwaitGone("workspace/doomed")
	down.Expect("deployment/web", harness.Field(".metadata.deletionTimestamp", ""))
	e.set("east", "paused: false")
	east.home.AwaitGone(credential)
	for _, ref := range []string{"deployment/web", "deployment/reader", "secret/key"} {
		down.ExpectAbsent(ref)
	}
	down.Expect("pvc/data", stillIs(claim), harness.Field(retainedMark, "east"))
	east.awaitCheck(0, "2 of 2 workspaces sync")

	t.Log("one that no longer matches is drained, and can then be unregistered for good")
	e.teams.Up.Kubectl("label", "workspace/leaving", "tier=private")
	leaving.Up.Await(eastTarget, harness.Field(".spec.draining", "true"), harness.Field(".status.home.draining", "true"))
	result := e.unregister(leaving, "east")
	harness.Equal(t, "the exit code, after "+result.Stderr, result.Code, 0)
	left.ExpectAbsent("deployment/web")
	e.Up.Await(eastTarget, harness.Field(".status.workspaces.total", "1"))
	leaving.Up.ExpectAbsent(eastTarget)
}

func TestHomeTakesWorkspacesOverInPlace(t *testing.T) {
	e := newEstate(t, harness.New(t))
	shop := e.teams.WithChild("shop", universal)
	single := newRegistration(t, shop)
	single.install(fewResources, "--mirror=", "--serve-only=", "--show=")
	agent := single.start()
	shop.Place("shop").Apply(deployment("web", "web:1"))
	shop.Up.Apply(deployment("unplaced", "web:1"))
	down, target := shop.Mapped("shop"), shop.Up.Get(eastTarget)
	expectUntouched := awaitCopies(down, "deployment/web")

	home := single.withEnv(e.Env)
	harness.Includes(t, "the answer to a wrong export", home.onInstalled("--under", e.teams.Workspace.Path, "--export=root:nonesuch:kinds").Stderr, "must exist")
	home.apply(home.onInstalled("--under", e.teams.Workspace.Path))
	e.onboard()
	e.Up.Await(eastTarget, harness.Condition("Ready", "True"), harness.Field(".status.workspaces.ready", "1"))
	credential := "secret/kcp-syncer-workspace-" + target.Field(".status.origin")
	single.home.Await(credential, harness.Field(`.metadata.annotations.kcp-syncer\.dev/path`, shop.Workspace.Path))
	e.set("east", "unschedulable: true")
	shop.Up.Await(eastTarget, stillIs(target), harness.Field(".spec.unschedulable", "true"), harness.Field(".status.origin", target.Field(".status.origin")))
	e.set("east", "unschedulable: false")
	roundTrip(shop, "shop", "later")
	expectUntouched()
	expectNoRefusal(t, agent)

	t.Log("the default Placement starts nothing there until the tenant agrees")
	shop.Up.Await("placements/default", harness.Field(".spec.default", ""))
	shop.Up.Expect("deployment/unplaced", heldBy())
	shop.Up.Patch("placements/default", `spec: {default: true}`)
	shop.Up.Await("deployment/unplaced", heldBy("east"))

	t.Log("a tenant's malformed Placement costs nobody else")
	shop.Up.Patch("crd/placements.kcp-syncer.dev", `spec: {versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: `+openSchema+`}}]}`)
	harness.Eventually(t, "kcp takes it", func() error {
		return shop.Up.TryApply(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: Placement, metadata: {name: odd}, spec: {failoverAfter: soon}}`)
	})
	e.Up.Apply(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: Placement, metadata: {name: odd}, spec: {mode: One}}`)
	e.awaitStatus("copying the Placement odd: it is malformed")

	t.Log("the home does not call a cluster drained that serves a workspace elsewhere")
	shop.Up.Delete("placements/odd")
	outside := single.withEnv(e.WithNewWorkspace())
	outside.apply(outside.onInstalled("--add"))
	e.Up.Await(eastTarget, harness.Field(".status.workspaces.others", "1"))
	e.set("east", "removing: true")
	e.Up.Await(eastTarget, harness.Field(`.status.conditions[?(@.type=="Drained")].reason`, "OtherWorkspaces"))
}

func TestAllGoesOnWhileOnboardIsDown(t *testing.T) {
	e := newEstate(t, harness.New(t))
	leader := e.onboard()
	east := e.enrol("east", fewResources)
	agent := east.launch()
	shop := deployIn(e.teams, "shop")
	down := copiesOf(shop, "east")
	down.Await("deployment/web")

	t.Log("a standby takes over, and writes nothing where all is in order")
	e.Up.Await(eastTarget, harness.Field(".status.workspaces.ready", "1"))
	credential := e.Up.In(homeOfEast).Get("secret/workspace-" + shop.Workspace.LogicalCluster)
	standby := e.onboard()
	interrupt(t, leader)
	later := copiesOf(deployIn(e.teams, "later"), "east")
	later.Await("deployment/web")
	e.Up.In(homeOfEast).Expect("secret/"+credential.GetName(), harness.Field(".metadata.resourceVersion", credential.GetResourceVersion()))

	t.Log("with none, the agent restarts, syncs, and renews its tokens for the home and the workspace")
	interrupt(t, standby)
	e.awaitStatus("onboard is not running")
	agent.Restart()
	shop.Up.Apply(deployment("web", "web:2"))
	down.Await("deployment/web", harness.Field(firstImage, "web:2"))
	defer keepCredentialsTomorrow(t, east.home, t.TempDir())()
	for name, url := range map[string]string{"home-east": e.Up.URL, "workspace-" + shop.Up.Get(eastTarget).Field(".status.origin"): shop.Up.URL} {
		renewed := east.home.Await("secret/kcp-syncer-" + name + ".renewed").SecretData("token")
		e.Connect(lab.Access{URL: url, CA: e.Up.CA, Token: renewed}).Get(eastTarget)
	}

	t.Log("a deletion waits for onboard")
	e.teams.Up.Delete("workspace/later")
	e.onboard()
	later.AwaitGone("deployment/web")
	e.teams.Up.AwaitGone("workspace/later")
	down.Expect("deployment/web")
}

// interrupt ends a process as Kubernetes would, and requires a clean exit.
func interrupt(t *testing.T, process *lab.Process) {
	t.Helper()
	harness.Equal(t, "the signal's error", process.Signal(syscall.SIGTERM), nil)
	harness.Equal(t, "the exit code", process.ExitCode(), 0)
}
