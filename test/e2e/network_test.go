package e2e

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const (
	denyPolicy  = "networkpolicy/kcp-syncer-isolation-deny"
	allowPolicy = "networkpolicy/kcp-syncer-isolation-allow"

	allowedPods = ".spec.podSelector.matchExpressions[*].values[*]"
)

func ingressPolicy(name, podLabels string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: %s}, spec: {podSelector: {matchLabels: {%s}}}}`, name, podLabels)
}

func labelledDeployment(name, labels string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {%s}},
  template: {metadata: {labels: {%[2]s}}, spec: {containers: [{name: app, image: "web:1"}]}}}}`, name, labels)
}

// policyWrites returns, in order, the writes to NetworkPolicies and Deployments since the last call. Each is the object's
// name, without the prefix and the digest of the agent's own, and with a minus for a deletion.
func policyWrites(env *harness.Env, cluster *harness.Recorder) string {
	env.AwaitIdle()
	var names []string
	for _, write := range cluster.Writes() {
		if !strings.Contains(write.URL.Path, "/networkpolicies/") && !strings.Contains(write.URL.Path, "/deployments/") {
			continue
		}
		name, _, further := strings.Cut(strings.TrimPrefix(path.Base(write.URL.Path), "kcp-syncer-isolation-"), ".")
		if further {
			name += ".N"
		}
		if write.Method == http.MethodDelete {
			name = "-" + name
		}
		names = append(names, name)
	}
	cluster.Reset()
	return strings.Join(names, " ")
}

// The cluster is the test's own, since a node's address goes into every workspace's policies.
func TestNetworkIsolationWritesLittleAndInOrder(t *testing.T) {
	env := harness.New(t).WithNewCluster()
	cluster := env.Record(env.Down)
	flags := []string{"--resources=deployments,services,networkpolicies,resourcequotas", "--to-kubeconfig=" + cluster.Kubeconfig, noGrace}
	agent := env.StartAgent(flags...)
	expectWrites := func(what, want string) {
		t.Helper()
		harness.Equal(t, "the writes for "+what, policyWrites(env, cluster), want)
	}

	up := env.Place("shop")
	up.Apply(labelledDeployment("replica", "app: db, role: replica"))
	down := env.Mapped("shop")
	down.Await("deployment/replica")
	expectWrites("a new namespace", "allow deny replica")

	up.Apply(`{apiVersion: v1, kind: Service, metadata: {name: inner}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: door}, spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, targetPort: http}]}}`)
	down.Await("service/inner")
	down.Await("networkpolicy/kcp-syncer-isolation-expose-door", harness.Field(".spec.ingress", `[{"ports":[{"port":"http","protocol":"TCP"}]}]`))
	expectWrites("two Services", "expose-door")

	up.Apply(ingressPolicy("primary", "app: db, role: primary"))
	down.Await("networkpolicy/primary")
	expectWrites("a policy of the workspace's", "allow allow.N primary")

	down.Await("serviceaccount/default")
	down.Kubectl("run", "replica-1", "--image=web:1", "--labels=app=db,role=replica,pod-template-hash=1")
	down.Delete("pod/replica-1")
	up.Apply(ingressPolicy("kcp-syncer-isolation-deny", ""))
	up.AwaitWarning(denyPolicy, "the agent's own NetworkPolicies: rename it")
	up.Delete(denyPolicy)
	expectWrites("a new Pod and a reserved name", "")

	agent.Restart()
	roundTrip(env, "shop", "later")
	expectWrites("a restart", "later")

	up.Apply(ingressPolicy("primary", "app: db"))
	down.Await("networkpolicy/primary", harness.Field(".spec.podSelector.matchLabels.role", ""))
	expectWrites("a wider policy", "-allow.N primary")

	t.Log("Policies that others make in the cluster count too, and so do those that the cluster has yet to accept.")
	down.Apply(ingressPolicy("cache", "app: cache"))
	up.Apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: wrong},
  spec: {podSelector: {matchLabels: {app: queue}}, ingress: [{from: [{ipBlock: {cidr: nonsense}}]}]}}`)
	up.AwaitWarning("networkpolicy/wrong", "nonsense")
	down.Await(allowPolicy, harness.Field(allowedPods, "cache db queue"))
	up.Delete("networkpolicy/wrong")
	up.Delete("networkpolicy/primary")
	down.Delete("networkpolicy/cache")
	down.Await(allowPolicy, harness.Field(".spec.podSelector", "{}"))

	t.Log("The policies follow the nodes, and come back whatever the workspace's quota says.")
	env.Down.Apply(`{apiVersion: v1, kind: Node, metadata: {name: one}}`)
	env.Down.SetStatus("node/one", `{addresses: [{type: InternalIP, address: 192.0.2.7}]}`)
	down.Await(allowPolicy, harness.Field(".spec.ingress[0].from[*].ipBlock.cidr", "192.0.2.7/32"))
	env.Down.Delete("node/one")
	down.Await(allowPolicy, harness.Field(".spec.ingress[0].from[*].ipBlock.cidr", ""))
	up.Kubectl("create", "quota", "few", "--hard=pods=9,count/networkpolicies.networking.k8s.io=1")
	down.Await("resourcequota/few", harness.Field(".spec.hard", `{"pods":"9"}`))
	deleted := down.Get(denyPolicy)
	down.Delete(denyPolicy)
	down.Await(denyPolicy, harness.Replaces(deleted))

	t.Log("Turned off, it opens the namespace first. Turned on over running workloads, it closes it last.")
	env.AwaitIdle()
	agent.Stop()
	cluster.Reset()
	off := env.StartAgent(append(flags, "--config="+env.File("off.yaml", `{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, workspaceDefaults: {isolateNetwork: false}}`))...)
	down.AwaitOutput("", "get", "networkpolicies", "--output=name")
	expectWrites("turning it off", "-deny -allow -expose-door")
	off.Stop()
	agent.Start()
	down.Await(denyPolicy)
	expectWrites("turning it on", "allow expose-door deny")

	t.Log("check looks for a plugin that enforces them.")
	check := func() string { return env.Syncer(append([]string{"check"}, env.AgentFlags(flags[0])...)...).Stdout }
	plugin := func(side *harness.Side) {
		side.Await("serviceaccount/default")
		side.Kubectl("run", "plugin", "--image=plugin:1", "--labels=k8s-app=calico-node")
		side.SetStatus("pod/plugin", `{phase: Running}`)
	}
	plugin(down)
	harness.Includes(t, "check, with a workspace's Pod that looks like one", check(), "warn  network: no Pod of a network plugin")
	plugin(env.Down.In("kube-system"))
	harness.Includes(t, "check", check(), "ok    network: the Pod kube-system/plugin")
}

func TestNetworkIsolationInTheOperatorsNamespace(t *testing.T) {
	env := harness.New(t)
	const name = "isolated-as-is"
	down := env.Down.In(name)
	down.Kubectl("create", "namespace", name)
	var refusing atomic.Bool
	refusing.Store(true)
	kubeconfig := env.Intercept(env.Down, func(w http.ResponseWriter, r *http.Request) bool {
		refuses := refusing.Load() && r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "-deny")
		if refuses {
			http.Error(w, "not today", http.StatusBadRequest)
		}
		return refuses
	})
	up := env.Place(name)
	flags := []string{
		"--resources=deployments", "--namespace-mapping=same", "--existing-namespaces", "--namespaces=" + name, "--to-kubeconfig=" + kubeconfig,
		"--config=" + env.File("config.yaml", `{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, workspaceDefaults: {objects: [`+ingressPolicy("vault", "app: vault")+`]}}`),
	}
	// An agent with --namespaces publishes nothing.
	env.StartAgent("--resources=deployments", "--namespace-mapping=same").Stop()
	env.StartAgent(flags...)

	up.Apply(deployment("web", "web:1"))
	up.AwaitWarning("deployment/web", "kcp-syncer-isolation-deny, which keeps other workspaces out")
	down.ExpectAbsent("deployment/web")
	refusing.Store(false)
	down.Await("deployment/web")
	down.Expect(denyPolicy)
	down.Expect(allowPolicy, harness.Field(allowedPods, "vault"))
	harness.Includes(t, "check", env.Syncer(append([]string{"check"}, env.AgentFlags(flags...)...)...).Stdout, "warn  network: the namespace "+name+" lacks the label")

	env.Up.Patch(eastTarget, `spec: {draining: true, removing: true}`)
	down.AwaitOutput("networkpolicy.networking.k8s.io/vault", "get", "networkpolicies", "--output=name")
}
