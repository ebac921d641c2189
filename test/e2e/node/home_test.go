package node

import (
	"fmt"
	"net"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const homeGateway, homeWebhooks = "10.96.0.205", "10.96.0.206"

const homeGatewayValues = `
image: ` + agentImage + `
replicas: 1
kcp: {server: %q, ca: %q}
service: {spec: {clusterIP: ` + homeGateway + `}}
webhooks: {url: "https://` + homeWebhooks + `", service: {spec: {clusterIP: ` + homeWebhooks + `}}}
onboard: {kubeconfigSecret: platform}`

const homeAgentValues = `
image: ` + agentImage + `
replicas: 1
config: {resources: [deployments.apps], mirror: [pods, replicasets.apps], serveOnly: [], show: [], gateway: "https://` + homeGateway + `", workloadServer: "https://` + homeGateway + `"}
gatewayCA: %q
dns: {replicas: 1}`

// The two clusters share the lab's node, where each agent has namespaces of its own.
func TestChartsServeEveryTenantFromOneHome(t *testing.T) {
	home := harness.New(t).WithShardedKCP(lab.AcceptsServiceAccounts)
	teams := home.WithNewWorkspace()
	importAgentImage(t, home)
	syncer := func(args ...string) string {
		t.Helper()
		result := home.Syncer(append(args, "--from-kubeconfig", home.Up.Kubeconfig)...)
		if result.Code != 0 {
			t.Fatalf("syncer %q failed: %s", args, result.Stderr)
		}
		return result.Stdout
	}

	t.Log("one install beside kcp")
	gateway := newRelease(t, home, "helm", "gateway", "gateway-chart", "kcp-gateway-home")
	cert, key, err := certutil.GenerateSelfSignedCertKey(homeGateway, []net.IP{net.ParseIP(homeWebhooks)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	gateway.Kubectl("create", "secret", "tls", "kcp-syncer-gateway-tls", "--cert", home.File("tls.crt", string(cert)), "--key", home.File("tls.key", string(key)))
	gateway.Kubectl("create", "secret", "generic", "platform", "--from-file=kubeconfig="+home.Up.Kubeconfig)
	gateway.upgrade(home.File("gateway.yaml", fmt.Sprintf(homeGatewayValues, home.KCP.URL, home.Up.CA)))

	t.Log("one line for a cluster")
	values := home.File("values.yaml", fmt.Sprintf(homeAgentValues, cert))
	enrol := func(name string) helmRelease {
		agent := newRelease(t, home, "helm", name, "chart", "kcp-syncer-home-"+name)
		agent.upgrade(values, home.File("home.yaml", syncer("register", name, "--under", teams.Workspace.Path, "--values", values, "--agent-namespace", agent.Namespace)))
		return agent
	}
	north := enrol("north")

	t.Log("a Workspace and a Deployment for a tenant")
	shop := teams.WithChild("shop", "root:universal")
	shop.Up.Kubectl("create", "serviceaccount", "developer")
	shop.Up.Kubectl("create", "rolebinding", "developer", "--clusterrole=admin", "--serviceaccount=default:developer")
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(syncer("kubeconfig", shop.Workspace.Path)))
	if err != nil {
		t.Fatal(err)
	}
	user := home.Connect(lab.Access{URL: config.Host, CA: config.CAData, Token: shop.Up.Kubectl("create", "token", "developer")})
	shop.Up.AwaitServed("deployments.apps")
	user.AwaitOutput("yes", "auth", "can-i", "create", "deployments.apps")
	user.Kubectl("create", "deployment", "web", "--image="+lab.KubectlImage, "--", "sh", "-c", `trap exit TERM; echo hello; sleep 3600 & wait`)
	runsIn := func(cluster string) {
		t.Helper()
		user.Await("deployment/web", harness.Field(".metadata.finalizers[*]", "kcp-syncer.dev/"+cluster), harness.Field(".status.readyReplicas", "1"))
		user.AwaitOutput("hello", "logs", "deployment/web")
	}
	runsIn("north")

	t.Log("one patch drains it")
	south := enrol("south")
	home.Up.Await("synctargets/south", harness.Field(".status.workspaces.ready", "1"))
	home.Up.Patch("synctargets/north", `spec: {draining: true}`)
	home.Up.Await("synctargets/north", harness.Condition("Drained", "True"))
	runsIn("south")

	t.Log("an upgrade needs no credential, and leaves the Pod running")
	down := home.Down.In("default-" + shop.Up.Get("synctargets/south").Field(".status.origin"))
	pod := awaitOnly(t, down, "pods", "app=web")
	south.upgrade(values, home.File("more.yaml", `podLabels: {release: next}`))
	user.Kubectl("scale", "deployment/web", "--replicas=2")
	user.Await("deployment/web", harness.Field(".status.readyReplicas", "2"))
	down.Expect("pod/"+pod.GetName(), harness.Field(".status.containerStatuses[0].restartCount", "0"), harness.Field(".metadata.deletionTimestamp", ""))
	south.Expect("secret/kcp-syncer-home-south")

	t.Log("the workspace's deletion stops it")
	teams.Up.Delete("workspace/shop")
	home.Down.AwaitGone("ns/" + down.Namespace)
	harness.Includes(t, "the checks", home.Syncer("check", "--sync-target-name=north", "--to-kubeconfig", home.Down.Kubeconfig, "--agent-namespace", north.Namespace).Stdout, "ok    home")
}
