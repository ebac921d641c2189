package node

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// asOnOpenShift are the IDs that its admission would choose. No image knows them.
const asOnOpenShift = `podSecurityContext: {runAsUser: 1000650000, runAsGroup: 0, fsGroup: 1000650000}`

// The test chooses the addresses, since it reaches the Services as kcp and users do, without the cluster's DNS.
const gatewayAddress, webhooksAddress = "10.96.0.201", "10.96.0.202"

const gatewayValues = `
image: ` + agentImage + `
replicas: %d
kcp: {server: %q, ca: %q}
tls: {secretName: certificate}
service: {spec: {clusterIP: ` + gatewayAddress + `}}
webhooks: {url: "https://` + webhooksAddress + `", service: {spec: {clusterIP: ` + webhooksAddress + `}}}
serviceMonitor: {enabled: true}
` + asOnOpenShift

const agentValues = `
image: ` + agentImage + `
replicas: 1
config:
  resources: [%s]
  mirror: [pods, replicasets.apps]
  serveOnly: []
  show: []
  gateway: https://` + gatewayAddress + `
  workloadServer: https://` + gatewayAddress + `
  dnsPassthrough: [kcp-gateway-chart]
gatewayCA: %q
dns: {replicas: 1, ` + asOnOpenShift + `}
serviceMonitor: {enabled: true}
` + asOnOpenShift

const serviceMonitors = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: servicemonitors.monitoring.coreos.com}, spec: {
  group: monitoring.coreos.com, scope: Namespaced, names: {kind: ServiceMonitor, plural: servicemonitors},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

// helmRelease is a chart in a namespace of its own, which enforces Pod Security restricted.
type helmRelease struct {
	*harness.Side
	t                 *testing.T
	env               *harness.Env
	helm, name, chart string
}

func newRelease(t *testing.T, env *harness.Env, helm, name, chart, namespace string) helmRelease {
	r := helmRelease{env.Down.In(namespace), t, env, helm, name, "../../../deploy/" + chart}
	env.Down.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + namespace + `, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
	t.Cleanup(func() {
		if t.Failed() {
			logs, err := r.TryKubectl("logs", "--selector=app.kubernetes.io/name", "--tail=50")
			t.Logf("the logs in %s end (%v):\n%s", namespace, err, logs)
		}
		r.Delete("namespace/" + namespace)
	})
	return r
}

func (r helmRelease) upgrade(values ...string) {
	r.t.Helper()
	args := []string{"upgrade", "--install", r.name, r.chart, "--wait", "--timeout=" + harness.Patience.String(), "--namespace=" + r.Namespace, "--kubeconfig=" + r.Kubeconfig}
	for _, file := range values {
		args = append(args, "--values="+file)
	}
	if _, err := lab.Output(r.env.Lab.Command(r.env.Lab.Bin(r.helm), args...)); err != nil {
		r.t.Fatal(err)
	}
}

// awaitMetric scrapes as the release's ServiceMonitor says.
func (r helmRelease) awaitMetric(line string) {
	r.t.Helper()
	monitor := r.List("servicemonitors")[0]
	selector := strings.NewReplacer(`":"`, "=", `"`, "", "{", "", "}", "").Replace(monitor.Field(".spec.selector.matchLabels"))
	service := r.List("services", selector)[0].GetName() + ":" + monitor.Field(".spec.endpoints[0].port")
	harness.Eventually(r.t, service+" has "+line, func() error {
		metrics, err := r.TryKubectl("get", "--raw=/api/v1/namespaces/"+r.Namespace+"/services/"+service+"/proxy/metrics")
		if err == nil && !strings.Contains(metrics, "\n"+line) {
			return errors.New("it has not")
		}
		return err
	})
}

// expectMetricsNameNoWorkspace scrapes the agent from a workspace's Pod: as that Pod, and then as the ServiceMonitor says.
func expectMetricsNameNoWorkspace(t *testing.T, agent helmRelease, pod resolver) {
	t.Helper()
	address := awaitOnly(t, agent.Side, "pods", "app.kubernetes.io/name=kcp-syncer").Field(".status.podIP")
	scrape := func(token string) string {
		return fmt.Sprintf(`timeout 5 wget -qO- --header "Authorization: Bearer %s" http://%s:8080/metrics | grep workspace=`, token, address)
	}
	for _, token := range []string{"$(cat /var/run/secrets/kubernetes.io/serviceaccount/token)", agent.Kubectl("create", "token", "default")} {
		series := pod.side.Kubectl("exec", pod.pod, "--", "sh", "-c", scrape(token))
		harness.Includes(t, "what a stranger gets", series, `kcp_syncer_workspace_ready{workspace="all"}`)
		harness.Equal(t, "whether that names a workspace", strings.Contains(series, "kcp-syncer-workspace-"), false)
	}
	monitor := agent.List("servicemonitors")[0]
	const credentials = ".spec.endpoints[0].authorization.credentials"
	secret := agent.Await("secret/"+monitor.Field(credentials+".name"), harness.Contains(".data", "token"))
	pod.awaitOutput(t, scrape(secret.SecretData(monitor.Field(credentials+".key"))), `kcp_syncer_workspace_ready{workspace="/var/run/kcp-syncer/kcp-syncer-workspace-`)
}

func TestChartsInstallAndUpgradeEverything(t *testing.T) {
	env := harness.New(t)
	if err := env.Lab.Node.NoDNS; err != nil {
		t.Fatal(err)
	}
	importAgentImage(t, env)
	env.Down.Apply(serviceMonitors)
	env.Down.AwaitServed("servicemonitors.monitoring.coreos.com")
	gateway := newRelease(t, env, "helm4", "gateway", "gateway-chart", "kcp-gateway-chart")
	agent := newRelease(t, env, "helm", "east", "chart", "kcp-syncer-chart")
	syncer := func(args ...string) harness.Result {
		return env.Syncer(append(args, "--agent-namespace", agent.Namespace)...)
	}

	cert, key, err := certutil.GenerateSelfSignedCertKey(gatewayAddress, []net.IP{net.ParseIP(webhooksAddress)}, api.APIServerNames("cluster.local"))
	if err != nil {
		t.Fatal(err)
	}
	gateway.Kubectl("create", "secret", "tls", "certificate", "--cert", env.File("tls.crt", string(cert)), "--key", env.File("tls.key", string(key)))
	gateway.upgrade(env.File("gateway.yaml", fmt.Sprintf(gatewayValues, 1, env.KCP.URL, env.Up.CA)))
	values := env.File("values.yaml", fmt.Sprintf(agentValues, "deployments.apps", cert))
	registered := syncer("register", "east", "--from-kubeconfig", env.Up.Kubeconfig, "--values", values)
	harness.Includes(t, "what register says", registered.Stderr, "Registered east")
	workspace := env.File("workspace.yaml", registered.Stdout)
	agent.upgrade(values, workspace)
	env.Up.Await("synctargets/east", harness.Condition("Ready", "True"), harness.ResourceReady("deployments.apps", "True"))
	env.Up.AwaitServed("deployments.apps")

	s := openShop(t, env, "upstream")
	user := env.Connect(lab.Access{URL: "https://" + gatewayAddress + "/clusters/" + env.Workspace.Path, CA: cert, Token: env.Up.Token}).In("shop")
	user.AwaitOutput("configmap/receipt created", "logs", "deployment/web")
	pod, running := resolver{s.down, s.pod}, s.down.Get(s.pod)
	pod.awaitOutput(t, "cat /etc/resolv.conf", "nameserver "+awaitOnly(t, agent.Side, "services", "kcp-syncer.dev/dns").Field(".spec.clusterIP"))
	pod.awaitAddress(t, "kcp-syncer-gateway.kcp-gateway-chart.svc", gatewayAddress)
	harness.Includes(t, "the checks in the agent's Pod", agent.Kubectl("exec", "deployment/kcp-syncer-east", "--",
		"/syncer", "check", "--config=/etc/kcp-syncer/config.yaml", "--from-kubeconfig=/var/run/kcp-syncer"), "ok    token", "ok    kubernetes.default")
	pod.awaitAddress(t, "kubernetes.default", gatewayAddress)
	pod.awaitOutput(t, whoAmI, "system:serviceaccount:shop:")
	agent.awaitMetric("kcp_syncer_leader 1")
	expectMetricsNameNoWorkspace(t, agent, pod)
	gateway.awaitMetric("kcp_syncer_gateway_tunnels 1")
	gateway.awaitMetric(`kcp_syncer_gateway_requests_total{code="200",listener="api"}`)

	t.Log("the values get another resource, whose rights come only later")
	gateway.upgrade(env.File("gateway.yaml", fmt.Sprintf(gatewayValues, 2, env.KCP.URL, env.Up.CA)))
	agent.upgrade(env.File("values.yaml", fmt.Sprintf(agentValues, "deployments.apps, services", cert)), workspace)
	env.Up.Await("synctargets/east", harness.Condition("Permitted", "False"))
	harness.Includes(t, "the checks", syncer("check", "--sync-target-name=east", "--to-kubeconfig", env.Down.Kubeconfig).Stdout, "syncer register east --upgrade", `["services"]`)
	upgrade := []string{"register", "east", "--upgrade", "--from-kubeconfig", env.Up.Kubeconfig, "--to-kubeconfig", env.Down.Kubeconfig}
	harness.Includes(t, "the answer to a flag that Helm would undo", syncer(append(upgrade, "--resources=jobs")...).Stderr, "change the values")
	upgraded := syncer(upgrade...)
	harness.Includes(t, "the changes", upgraded.Stderr, "+ services: ")
	harness.Equal(t, "what is left to apply", upgraded.Stdout+syncer(append(upgrade, "--values", values, "--dry-run")...).Stdout, "")

	env.Up.Await("synctargets/east", harness.ResourceReady("services", "True"))
	env.Up.AwaitServed("services")
	s.up.Kubectl("expose", "deployment/web", "--port=80")
	pod.awaitAddress(t, "web.shop", s.down.Await("service/web").Field(".spec.clusterIP"))
	user.AwaitOutput("tea", "exec", "deployment/web", "--", "echo", "tea")
	const container = ".status.containerStatuses[0].containerID"
	s.down.Expect(s.pod, harness.Field(container, running.Field(container)))
}
