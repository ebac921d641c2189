package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const (
	permitted    = `.status.conditions[?(@.type=="Permitted")].message`
	upgradeHint  = "syncer register east --upgrade"
	ingressesKey = "ingresses.networking.k8s.io"
)

// plainIngress has a host that no other workspace asks for.
func plainIngress(env *harness.Env) string {
	return `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: door}, spec: {rules: [{host: ` + env.Workspace.LogicalCluster + `.example}]}}`
}

// startWithIngressesAdded runs an agent whose settings and rights in the cluster have Ingresses, and whose rights
// upstream do not, as after a helm upgrade.
func startWithIngressesAdded(t *testing.T, env *harness.Env, flags ...string) (registration, *harness.Agent) {
	t.Helper()
	r := newRegistration(t, env)
	r.install("--resources=deployments,ingresses", "--serve-only=", "--mirror=", "--show=")
	r.register("--resources=deployments", "--serve-only=", "--mirror=", "--show=")
	account := r.Down.Access
	account.Token = r.home.Kubectl("create", "token", "kcp-syncer-east")
	agent := r.LaunchAgent(append(flags, "--resources=deployments,ingresses", "--agent-namespace", r.home.Namespace,
		"--from-kubeconfig", r.Connect(r.credential()).Kubeconfig, "--to-kubeconfig", r.Connect(account).Kubeconfig)...)

	r.Up.Await(eastTarget, harness.Condition("Ready", "False"), harness.ResourceReady("deployments.apps", "True"), harness.ResourceReady(ingressesKey, "False"),
		harness.Condition("Permitted", "False"), harness.Contains(permitted, `list resource "ingresses"`), harness.Contains(permitted, upgradeHint))
	r.Up.AwaitServed("deployments.apps", ingressesKey)
	return r, agent
}

func TestMissingRightIsNamedAndNothingIsRemoved(t *testing.T) {
	env := harness.New(t)
	port := newProbePort(t, env)
	r, agent := startWithIngressesAdded(t, env, port.flag(), noGrace)
	port.await("/metrics", http.StatusOK, `kcp_syncer_workspace_ready\{.*\} 0`)

	up := r.Place("shop")
	up.Apply(plainIngress(r.Env) + "\n---\n" + deployment("web", "web:1"))
	down := r.Mapped("shop")
	expectUntouched := awaitCopies(down, "deployment/web")
	agent.Stop()
	vanish(up, "deployment/web")
	agent.Start()
	r.Up.Await(eastTarget, harness.Condition("OrphansHeld", "True"))
	expectUntouched()
	down.ExpectAbsent("ingress/door")

	r.register("--resources=deployments,ingresses", "--serve-only=", "--mirror=", "--show=")
	down.Await("ingress/door")
	down.AwaitGone("deployment/web")
	r.Up.Await(eastTarget, harness.Condition("Ready", "True"), harness.Condition("Permitted", ""))
}

func TestNoWorkloadStartsWhileItsQuotaMayBeHidden(t *testing.T) {
	env := harness.New(t)
	var status atomic.Int32
	status.Store(http.StatusForbidden)
	env.LaunchAgent("--resources=deployments,resourcequotas", "--from-kubeconfig="+failLists(env, env.Up, "resourcequotas", &status))
	env.Up.AwaitServed("deployments.apps", "synctargets.kcp-syncer.dev")
	env.Up.Await(eastTarget, harness.Condition("Permitted", "False"))
	up := env.Place("shop")
	up.Apply(deployment("web", "web:1"))
	up.AwaitWarning("deployment/web", "may not list resourcequotas")
	down := env.Mapped("shop")
	down.ExpectAbsent("deployment/web")

	status.Store(0)
	down.Await("deployment/web")
}

func TestUnregisterNamesWhatItWaitsFor(t *testing.T) {
	env := harness.New(t)
	var status atomic.Int32
	agent := env.StartAgent("--resources=deployments,ingresses", "--from-kubeconfig="+failLists(env, env.Up, "ingresses", &status))
	env.Place("shop").Apply(plainIngress(env) + "\n---\n" + deployment("web", "web:1"))
	down := env.Mapped("shop")
	expectUntouched := awaitCopies(down, "deployment/web", "ingress/door")
	unregister := func(flags ...string) string {
		return env.SyncerWithInput("y\n", append([]string{"unregister", "east", "--from-kubeconfig", env.Up.Kubeconfig}, flags...)...).Stderr
	}

	status.Store(http.StatusForbidden)
	agent.Restart()
	env.Up.Await(eastTarget, harness.Condition("Permitted", "False"))
	harness.Includes(t, "the refusal", unregister(), "cannot be drained", upgradeHint)
	expectUntouched()

	// A removal by hand takes all that the agent can see, and leaves the rest in its namespace.
	env.Up.Patch(eastTarget, `spec: {draining: true, removing: true}`)
	const drained = `.status.conditions[?(@.type=="Drained")].message`
	down.AwaitGone("deployment/web")
	env.Up.Await(eastTarget, harness.Condition("Drained", "False"), harness.Contains(drained, upgradeHint))
	env.AwaitIdle()
	down.Expect("ingress/door", harness.Field(".metadata.deletionTimestamp", ""))

	down.Patch("ingress/door", `metadata: {finalizers: [example.com/slow]}`)
	status.Store(0)
	env.Up.Await(eastTarget, harness.ResourceReady(ingressesKey, "True"), harness.Contains(drained, "example.com/slow"))
	harness.Includes(t, "the time-out", unregister("--timeout=5s"), "gave up", "shop/"+ingressesKey+"/door", "example.com/slow")
	down.Patch("ingress/door", `metadata: {finalizers: null}`)
	acceptUnregister(t, env, []string{"unregister", "east", "--from-kubeconfig", env.Up.Kubeconfig})
}
