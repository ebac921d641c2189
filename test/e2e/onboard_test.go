package e2e

import (
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestOnboardTakesUpEveryWorkspaceUnderAPath(t *testing.T) {
	const universal = "root:universal"
	top := newRegistration(t, harness.New(t))
	onboard := func(flags ...string) []string {
		return append([]string{
			"onboard", "east", "--under", top.Workspace.Path, "--selector=!private", "--export", exportOf(top.Env),
			"--from-kubeconfig", top.Up.Kubeconfig, "--to-kubeconfig", top.Down.Kubeconfig, "--agent-namespace", top.home.Namespace,
		}, flags...)
	}
	harness.Includes(t, "the answer without an agent", top.Syncer(onboard()...).Stderr, "has no agent east")
	export(t, top.Env, "--resources=deployments")
	top.install("--resources=deployments", "--mirror=", "--serve-only=", "--show=")
	agent := top.start()

	private, broken := top.WithChild("private", universal), top.WithChild("broken", universal)
	top.Up.Kubectl("label", "workspace/private", "private=yes")
	deep := private.WithChild("deep", universal)
	broken.Up.Kubectl("create", "clusterrole", "kcp-syncer-east", "--verb=get", "--resource=secrets")
	harness.Includes(t, "a dry run", top.Syncer(onboard("--dry-run")...).Stdout, "Would register east in "+deep.Workspace.Path)
	harness.Equal(t, "the bindings after it", len(deep.Up.List("apibindings")), len(private.Up.List("apibindings")))

	t.Log("one workspace's fault costs only itself")
	first := top.Syncer(onboard()...)
	harness.Equal(t, "the exit code", first.Code, 1)
	harness.Includes(t, "the first pass", first.Stdout, "Failed: "+broken.Workspace.Path, "no SyncTarget owns", "1 new, 0 served")
	deep.Up.Await(eastTarget, harness.Condition("Ready", "True"))
	harness.Equal(t, "the CRDs in either", deep.Up.Kubectl("get", "crds", "-o", "name")+private.Up.Kubectl("get", "crds", "-o", "name"), "")
	secret := top.home.Get("secret/kcp-syncer-workspace-" + deep.Up.Get(eastTarget).Field(".status.origin"))
	broken.Up.Delete("clusterrole/kcp-syncer-east")
	harness.Includes(t, "the second pass", top.Syncer(onboard()...).Stdout, "1 new, 1 served")
	top.home.Expect("secret/"+secret.GetName(), harness.Field(".metadata.resourceVersion", secret.GetResourceVersion()))

	t.Log("left running, it takes up a new one")
	running := top.StartSyncer(onboard("--every=2s")...)
	late := top.WithChild("late", exportOf(top.Env))
	late.Up.Await(eastTarget, harness.Condition("Ready", "True"))
	late.Place("shop").Apply(deployment("web", "web:1"))
	down := late.Mapped("shop")
	web := down.Await("deployment/web")
	harness.Equal(t, "the Deployments for four workspaces", len(top.home.List("deployments")), 2)
	expectNoRefusal(t, agent)

	t.Log("and lets kcp delete one whose agent can no longer let go")
	agent.Stop()
	top.Up.Kubectl("patch", "workspace/late", "--type=json", "-p", `[{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/backup"}]`)
	top.Up.Kubectl("delete", "workspace/late", "--wait=false")
	harness.Equal(t, "the exit code while a finalizer keeps it", top.Syncer(onboard()...).Code, 0)
	late.Up.In("shop").Expect("deployment/web", harness.Contains(".metadata.finalizers", "kcp-syncer.dev/east"))
	top.Up.Kubectl("patch", "workspace/late", "--type=json", "-p", `[{"op": "remove", "path": "/metadata/finalizers/1"}]`)
	top.Up.AwaitGone("workspace/late")
	down.Expect("deployment/web", stillIs(web))
	harness.Equal(t, "whether it has failed", strings.Contains(running.Log(), "Failed"), false)
}
