package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const operatorPolicy = `apiVersion: kcp-syncer.dev/v1alpha1
kind: SyncerConfig
podSecurityLevel: restricted
orphanGrace: 1s
workspaceDefaults:
  namespaceLabels: {example.com/billing: shared}
  objects:
    - {apiVersion: v1, kind: ResourceQuota, metadata: {name: limits}, spec: {hard: {pods: "50"}}}
workspaces:
  - kubeconfig: %s/guest
    podSecurityLevel: baseline
    namespaceLabels: {example.com/billing: guest}
    maxNamespaces: 1
    objects:
      - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: fence}, spec: {podSelector: {}, policyTypes: [Ingress]}}
`

func TestFolderOfWorkspacesUnderTheOperatorsPolicy(t *testing.T) {
	staff := harness.New(t)
	guest, dir := staff.WithNewWorkspace(), t.TempDir()
	addGuest := func(t *testing.T) { t.Helper(); addKubeconfigTo(t, dir, "guest", guest) }
	addKubeconfigTo(t, dir, "staff", staff)
	agent := staff.StartAgent("--resources=deployments,networkpolicies", "--from-kubeconfig="+dir,
		"--config="+staff.File("syncer.yaml", fmt.Sprintf(operatorPolicy, dir)))
	addGuest(t)
	guest.Up.AwaitServed("deployments", "networkpolicies")
	staff.Place("shop").Apply(deployment("web", "web:staff"))
	guest.Place("shop").Apply(deployment("web", "web:guest"))
	image := func(want string) harness.Check { return harness.Field(podTemplate+".containers[0].image", want) }

	t.Run("equal names stay apart", func(t *testing.T) {
		staff.For(t).Mapped("shop").Await("deployment/web", image("web:staff"))
		guest.For(t).Mapped("shop").Await("deployment/web", image("web:guest"))
	})
	t.Run("each token reaches only its own workspace", func(t *testing.T) {
		for _, env := range []*harness.Env{staff, guest} {
			up := env.For(t).Up.In("shop")
			up.Kubectl("create", "role", "reader", "--verb=get", "--resource=serviceaccounts")
			up.Kubectl("create", "rolebinding", "reader", "--role=reader", "--serviceaccount=shop:default")
		}
		expectTokenConfined(t, staff.For(t), guest)
		expectTokenConfined(t, guest.For(t), staff)
	})
	t.Run("each has its own policy", func(t *testing.T) {
		expectNamespacePolicy(staff.For(t), "restricted", "shared")
		expectNamespacePolicy(guest.For(t), "baseline", "guest")
		staff.For(t).Mapped("shop").ExpectAbsent("networkpolicy/fence")
	})
	t.Run("a namespace's labels do not change the policy", func(t *testing.T) {
		env := guest.For(t)
		env.Up.Kubectl("label", "namespace", "shop", "pod-security.kubernetes.io/enforce=privileged", "example.com/billing=nobody")
		env.Down.Await("namespace/"+env.Mapped("shop").Namespace, harness.Contains(".metadata.labels", "nobody"))
		expectNamespacePolicy(env, "baseline", "guest")
	})
	t.Run("NetworkPolicies do not open the operator's", func(t *testing.T) { expectFenceHolds(guest.For(t)) })
	t.Run("the operator's objects come back", func(t *testing.T) {
		down := guest.For(t).Mapped("shop")
		quota := down.Get("resourcequota/limits")
		down.Delete("resourcequota/limits")
		down.Await("resourcequota/limits", harness.Replaces(quota))
	})
	t.Run("namespaces are limited", func(t *testing.T) {
		up := guest.For(t).Place("extra")
		up.Apply(deployment("web", "web:1"))
		up.AwaitWarning("deployment/web", "maxNamespaces")
		harness.Equal(t, "the number of namespaces", len(guest.For(t).MappedNamespaces()), 1)
	})
	t.Run("removing a credential deletes nothing", func(t *testing.T) {
		staff, guest := staff.For(t), guest.For(t)
		down := guest.Mapped("shop")
		same := harness.Field(".metadata.uid", string(down.Get("deployment/web").GetUID()))
		if err := os.Remove(filepath.Join(dir, "guest")); err != nil {
			t.Fatal(err)
		}
		agent.AwaitLog("Leaving the workspace.*guest")
		guest.Up.In("shop").Apply(deployment("web", "web:later"))
		staff.Up.In("shop").Apply(deployment("web", "web:later"))
		staff.Mapped("shop").Await("deployment/web", image("web:later"))
		down.Expect("deployment/web", same, image("web:guest"))
		addGuest(t)
		down.Await("deployment/web", same, image("web:later"))
	})
}

func addKubeconfigTo(t *testing.T, dir, name string, env *harness.Env) {
	t.Helper()
	if err := os.Symlink(env.Up.Kubeconfig, filepath.Join(dir, name)); err != nil {
		t.Fatal(err)
	}
}

func expectTokenConfined(t *testing.T, own, other *harness.Env) {
	t.Helper()
	token := own.Mapped("shop").Credentials("deployment/web", podTemplate).SecretData("token")
	at := func(url string) *harness.Side {
		return own.Connect(lab.Access{URL: url, CA: own.Up.CA, Token: token}).In("shop")
	}
	at(own.KCP.URL).Await("serviceaccount/default", harness.Field(`.metadata.annotations.kcp\.io/cluster`, own.Workspace.LogicalCluster))
	_, err := at(other.Up.URL).TryKubectl("get", "--raw", other.Up.URL+"/api/v1/namespaces/shop/serviceaccounts/default")
	harness.Refused(t, "reading in the other workspace", err, "Forbidden")
}

func expectNamespacePolicy(env *harness.Env, level, billing string) {
	down := env.Mapped("shop")
	down.Expect("namespace/"+down.Namespace,
		harness.Field(`.metadata.labels.pod-security\.kubernetes\.io/enforce`, level),
		harness.Field(`.metadata.labels.example\.com/billing`, billing))
	down.Expect("resourcequota/limits", harness.Field(".spec.hard.pods", "50"))
}

func expectFenceHolds(env *harness.Env) {
	up, down := env.Up.In("shop"), env.Mapped("shop")
	fence := down.Get("networkpolicy/fence")
	for name, rule := range map[string]string{"fence": "{}", "everyone": "{}", "block": "{from: [{ipBlock: {cidr: 0.0.0.0/0}}]}"} {
		up.Apply(fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: %s}, spec: {podSelector: {}, ingress: [%s]}}`, name, rule))
	}
	down.Await("networkpolicy/everyone", harness.Contains(".spec.ingress[0].from[0].namespaceSelector", fence.GetLabels()["kcp-syncer.dev/origin"]))
	up.AwaitWarning("networkpolicy/block", "ipBlock")
	down.ExpectAbsent("networkpolicy/block")
	up.AwaitWarning("networkpolicy/fence", "operator")
	up.Delete("networkpolicy/fence")
	up.AwaitGone("networkpolicy/fence")
	down.Expect("networkpolicy/fence", harness.Field(".metadata.resourceVersion", fence.GetResourceVersion()))
}

func TestDefaultTargetAndCapacity(t *testing.T) {
	env := harness.New(t)
	for _, name := range []string{"abacus-1", "abacus-2"} {
		// The taint keeps other tests' Pods away.
		env.Down.Apply(`{apiVersion: v1, kind: Node, metadata: {name: ` + name + `}, spec: {taints: [{key: example.com/abacus, effect: NoSchedule}]}}`)
		t.Cleanup(func() { env.Down.Delete("node/" + name) })
		env.Down.SetStatus("node/"+name, `{capacity: {example.com/abacus: "4"}, allocatable: {example.com/abacus: "3"}}`)
	}
	env.StartAgent("--resources=deployments")
	env.Up.Await("synctarget/east",
		harness.Field(`.status.capacity.example\.com/abacus`, "8"), harness.Field(`.status.allocatable.example\.com/abacus`, "6"))

	env.Up.Kubectl("create", "namespace", "earlier")
	env.WithTarget("west").Place("elsewhere")
	env.WithTarget("").Place("nowhere")
	env.Up.Patch("synctarget/east", `{spec: {default: true}}`)
	env.Up.Kubectl("create", "namespace", "later")
	for _, name := range []string{"earlier", "later"} {
		env.Up.In(name).Apply(deployment("web", "web:1"))
		env.Mapped(name).Await("deployment/web")
	}
	for name, target := range map[string]string{"later": "east", "elsewhere": "west", "nowhere": ""} {
		env.Up.Expect("namespace/"+name, harness.Field(`.metadata.labels.kcp-syncer\.dev/target`, target))
	}
}
