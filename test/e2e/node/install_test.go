package node

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/hack/pack"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const (
	agentImage = "lab.invalid/syncer:1"
	agentLease = "lease/kcp-syncer-east"
)

func TestInstalledAgentRunsWorkloadsAndOutlivesItsLeader(t *testing.T) {
	env := harness.New(t)
	importAgentImage(t, env)
	gateway, gatewayCA := installGateway(t, env)
	registered := env.Syncer("register", "east", "--from-kubeconfig", env.Up.Kubeconfig, "--image", agentImage,
		"--resources=deployments,services", "--name-server=false", "--gateway="+gateway, "--gateway-ca-file="+env.File("ca.crt", gatewayCA))
	if registered.Code != 0 {
		t.Fatalf("register failed:\n%s", registered.Stderr)
	}
	home := env.Down.In("kcp-syncer")
	t.Cleanup(func() { removeAgent(t, home) })
	home.Kubectl("apply", "-f", env.File("east.yaml", registered.Stdout))
	home.Await("deployment/kcp-syncer-east", harness.Field(".status.readyReplicas", "2"))
	env.Up.Await("synctargets/east", harness.Condition("Ready", "True"), harness.ResourceReady("deployments.apps", "True"))
	env.Up.AwaitServed("deployments.apps", "services")
	s := openShop(t, env, "upstream")
	user := env.Connect(lab.Access{URL: gateway + "/clusters/" + env.Workspace.Path, CA: []byte(gatewayCA), Token: env.Up.Token}).In("shop")
	user.AwaitOutput("configmap/receipt created", "logs", "deployment/web")
	user.AwaitOutput("tea", "exec", "deployment/web", "--", "echo", "tea")
	expectCallReachesThePod(s.up)

	// Otherwise the Pod that replaces the leader might win, and say nothing about the standby.
	home.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: no-more-pods}, spec: {hard: {pods: "0"}}}`)
	home.Await("resourcequota/no-more-pods", harness.Field(".status.hard.pods", "0"))
	leader, standby := leaderAndStandby(t, home)
	home.Delete("pod/" + leader)
	home.Await(agentLease, harness.Contains(".spec.holderIdentity", standby+"_"))

	s.up.Delete("deployment/web")
	s.up.AwaitGone("deployment/web")
	s.down.AwaitGone(s.pod)
	home.Expect("pod/"+standby, harness.Field(".status.containerStatuses[0].restartCount", "0"))
	if log := home.Kubectl("logs", standby); strings.Contains(log, "forbidden") || strings.Contains(log, "DATA RACE") {
		t.Error("the agent lacks a right, or had a data race")
	}
}

// expectCallReachesThePod follows one of a webhook up to the shop's Pod, in which nothing listens.
func expectCallReachesThePod(up *harness.Side) {
	up.Kubectl("expose", "deployment/web", "--port=443")
	up.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard}, webhooks: [{
  name: guard.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: shop, name: web}},
  rules: [{apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [roles], operations: [CREATE]}]}]}`)
	up.AwaitRefusal("inside namespace", "create", "role", "reader", "--verb=get", "--resource=secrets", "--dry-run=server") // These are containerd's words.
}

// importAgentImage packs the lab's binary as make image does.
func importAgentImage(t *testing.T, env *harness.Env) {
	content, err := os.ReadFile(env.Lab.Bin("syncer"))
	if err != nil {
		t.Fatal(err)
	}
	archive, err := pack.Image(agentImage, pack.Binary{OS: runtime.GOOS, Arch: runtime.GOARCH, Content: content})
	if err != nil {
		t.Fatal(err)
	}
	if err := env.Lab.Node.ImportArchive(archive); err != nil {
		t.Fatal(err)
	}
}

func leaderAndStandby(t *testing.T, home *harness.Side) (leader, standby string) {
	leader, _, _ = strings.Cut(home.Get(agentLease).Field(".spec.holderIdentity"), "_")
	pods := home.List("pods")
	harness.Equal(t, "the number of replicas", fmt.Sprint(len(pods)), "2")
	if pods[0].GetName() == leader {
		return leader, pods[1].GetName()
	}
	return leader, pods[0].GetName()
}

func removeAgent(t *testing.T, home *harness.Side) {
	if t.Failed() {
		logs, err := home.TryKubectl("logs", "deployment/kcp-syncer-east", "--all-pods", "--tail=100")
		t.Logf("the agents' logs end (%v):\n%s", err, logs)
	}
	home.Delete("namespace/kcp-syncer")
}
