package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const (
	universal = "root:universal"
	// fewResources keeps what is published small.
	fewResources = "--resources=deployments,persistentvolumeclaims"
	homeOfEast   = "kcp-syncer-cluster-east"
)

// estate is a home, which is its Env's workspace, and the workspace below which the tenants are.
type estate struct {
	*harness.Env
	t     *testing.T
	teams *harness.Env
}

func newEstate(t *testing.T, env *harness.Env) estate { return estate{env, t, env.WithNewWorkspace()} }

// enrol registers a cluster in the home, and applies its manifests.
func (e estate) enrol(name string, flags ...string) registration {
	e.t.Helper()
	r := newRegistration(e.t, e.WithTarget(name))
	r.home = e.Down.In(r.home.Namespace + "-" + name)
	r.install(append([]string{"--under", e.teams.Workspace.Path, "--mirror=", "--serve-only=", "--show=", "--labels=name=" + name}, flags...)...)
	return r
}

func (r registration) launch(flags ...string) *harness.Agent {
	r.t.Helper()
	return r.LaunchInstalledAgent(r.home, flags...)
}

// onboard starts one that writes the export as on kcp 0.32.
func (e estate) onboard(flags ...string) *lab.Process {
	return e.StartSyncer(append([]string{"onboard", "--from-kubeconfig", kcpThatPatches(e.Env, "")}, flags...)...)
}

// deployIn does all that a tenant has to do, and returns its workspace.
func deployIn(parent *harness.Env, name string) *harness.Env {
	tenant := parent.WithChild(name, universal)
	tenant.Up.AwaitServed("deployments.apps")
	tenant.Up.Apply(deployment("web", "web:1"))
	return tenant
}

// copiesOf returns a cluster's namespace for a tenant's default Namespace.
func copiesOf(tenant *harness.Env, target string) *harness.Side {
	return tenant.Down.In("default-" + tenant.Up.Await("synctargets/"+target, harness.Condition("Ready", "True")).Field(".status.origin"))
}

func (e estate) set(target, spec string) { e.Up.Patch("synctargets/"+target, "spec: {"+spec+"}") }

// awaitStatus waits until the report on the fleet has each part, whatever the widths of its columns.
func (e estate) awaitStatus(parts ...string) {
	e.t.Helper()
	harness.Eventually(e.t, fmt.Sprintf("the status has %q", parts), func() error {
		result := e.Syncer("status", "--from-kubeconfig", e.Up.Kubeconfig, "--under", e.teams.Workspace.Path)
		text := strings.Join(strings.Fields(result.Stdout), " ")
		if result.Code != 0 || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
			return fmt.Errorf("it ends with %d:\n%s%s", result.Code, result.Stdout, result.Stderr)
		}
		return nil
	})
}

func (e estate) unregister(from *harness.Env, target string) harness.Result {
	return e.Syncer("unregister", target, "--yes", "--from-kubeconfig", from.Up.Kubeconfig, "--to-kubeconfig", e.Down.Kubeconfig)
}

func TestOnePatchDrainsAClusterForEveryTenant(t *testing.T) {
	e := newEstate(t, harness.New(t))
	e.onboard()
	east := e.enrol("east", fewResources)
	eastAgent := east.launch()
	shop := deployIn(e.teams, "shop")
	nested := deployIn(shop, "nested")
	for _, tenant := range []*harness.Env{shop, nested} {
		copiesOf(tenant, "east").Await("deployment/web")
	}
	harness.Equal(t, "a tenant's CRDs", shop.Up.Kubectl("get", "crds", "-o", "name"), "")
	shop.Place("named").Apply(deployment("web", "web:1"))
	shop.Up.In("named").Await("deployment/web", heldBy("east"))

	t.Log("a second cluster reaches the workspaces that exist")
	west := e.enrol("west", fewResources)
	westAgent := west.launch()
	e.Up.Await("synctargets/west", harness.Condition("Ready", "True"), harness.Field(".status.workspaces.ready", "2"))
	e.awaitStatus("east Ready 2/2 0 0 2 1", "A drain would move: "+shop.Workspace.Path+" namespaces/default east", "A drain would leave: "+shop.Workspace.Path+" namespaces/named east")

	t.Log("the drain holds in a workspace that comes during it")
	e.set("east", "draining: true")
	late := deployIn(e.teams, "late")
	late.Place("named").Apply(deployment("web", "web:1"))
	for _, tenant := range []*harness.Env{shop, nested, late} {
		tenant.Up.Await("deployment/web", heldBy("west"))
		copiesOf(tenant, "east").AwaitGone("deployment/web")
	}
	e.Up.Await(eastTarget, harness.Condition("Drained", "False"), harness.Contains(".status.conditions", "1 of 3 workspaces are left, such as "+shop.Workspace.Path))
	e.awaitStatus("east Ready,Draining 3/3", "Pinned: ", shop.Workspace.Path+" namespaces/named east Target")
	shop.Up.Kubectl("label", "namespace/named", "kcp-syncer.dev/target-", "kcp-syncer.dev/placement=default", "--overwrite")
	e.Up.Await(eastTarget, harness.Condition("Drained", "True"))
	late.Up.In("named").Expect("deployment/web", heldBy())
	expectNoRefusal(t, eastAgent)
	expectNoRefusal(t, westAgent)

	t.Log("unregister takes the cluster out of all workspaces, and not out of one")
	harness.Includes(t, "the answer in a workspace", e.unregister(shop, "east").Stderr, "onboard would register it again")
	left := e.unregister(e.Env, "east")
	harness.Includes(t, "the progress"+left.Stderr, left.Stdout, "[3/3] Left ", "Unregistered east.")
	east.expectNothingInCluster()
	for _, workspace := range []*harness.Env{e.Env, shop, nested, late} {
		workspace.Up.ExpectAbsent(eastTarget)
	}
	copiesOf(shop, "west").Expect("deployment/web")
}

func TestHomesWordHoldsWhateverATenantWrites(t *testing.T) {
	e := newEstate(t, harness.New(t))
	onboard := e.onboard()
	e.enrol("east", fewResources).launch()
	shop := deployIn(e.teams, "shop")
	down := copiesOf(shop, "east")
	running := down.Await("deployment/web")
	tenant := estate{Env: shop, t: t}

	e.set("east", "paused: true, unschedulable: true")
	ordered := []harness.Check{harness.Field(".spec.paused", "true"), harness.Field(".spec.unschedulable", "true"), harness.Field(".metadata.labels.name", "east")}
	shop.Up.Await(eastTarget, ordered...)
	shop.Up.Patch(eastTarget, `{metadata: {labels: {name: mine, own: kept}}, spec: {paused: false, unschedulable: false}}`)
	shop.Up.Await(eastTarget, append(ordered, harness.Field(".metadata.labels.own", "kept"))...)

	t.Log("the agent obeys the home itself, so the pause holds without onboard")
	onboard.Stop()
	tenant.set("east", "paused: false")
	shop.Up.Apply(deployment("web", "web:2"))
	shop.Up.Await(eastTarget, harness.Field(".spec.paused", "false"), harness.Field(".status.home.paused", "true"))
	e.AwaitIdle()
	down.Expect("deployment/web", harness.Field(firstImage, "web:1"))
	e.set("east", "paused: false, unschedulable: false")
	down.Await("deployment/web", harness.Field(firstImage, "web:2"))
	e.onboard()
	shop.Up.Await(eastTarget, harness.Field(".spec.unschedulable", ""))

	t.Log("a tenant's own restriction outlasts the home's")
	tenant.set("east", "unschedulable: true")
	e.set("east", "unschedulable: true, paused: true")
	shop.Up.Await(eastTarget, harness.Field(".spec.paused", "true"))
	e.set("east", "unschedulable: false, paused: false")
	shop.Up.Await(eastTarget, harness.Field(".spec.paused", ""), harness.Field(".spec.unschedulable", "true"))

	t.Log("what a tenant deletes is put back, and its workloads are managed again")
	for i, deletion := range [][]string{{eastTarget}, {eastTarget, "--cascade=orphan"}, {"clusterrolebinding/kcp-syncer-east"}, {"placements/default"}} {
		old := shop.Up.Get(deletion[0])
		shop.Up.Kubectl(append([]string{"delete", "--wait=false"}, deletion...)...)
		shop.Up.Await(deletion[0], harness.Replaces(old))
		image := fmt.Sprint("web:", 3+i)
		shop.Up.Apply(deployment("web", image))
		down.Await("deployment/web", stillIs(running), harness.Field(firstImage, image))
	}

	t.Log("the home's Placements come and go, and a workspace's own stay")
	const placement = `{apiVersion: kcp-syncer.dev/v1alpha1, kind: Placement, metadata: {name: %s}, spec: {mode: %s}}`
	shop.Up.Apply(fmt.Sprintf(placement, "own", "One"))
	e.Up.Apply(fmt.Sprintf(placement, "own", "Each") + "\n---\n" + fmt.Sprintf(placement, "spread", "Each"))
	shop.Up.Await("placements/spread", harness.Field(".spec.mode", "Each"))
	e.Up.Kubectl("delete", "placements", "own", "spread")
	shop.Up.AwaitGone("placements/spread")
	shop.Up.Expect("placements/own", harness.Field(".spec.mode", "One"))
}
