package node

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const namedServices = `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: None, selector: {app: db}, ports: [{port: 5432}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "` + lab.BusyboxImage + `"}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-dns}
spec:
  podSelector: {matchLabels: {app: db}}
  policyTypes: [Egress]
  egress:
  - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]
    ports: [{protocol: UDP, port: 53}]`

const namesSettings = `{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig,
  resources: [pods, services, statefulsets.apps, networkpolicies.networking.k8s.io], kinds: [{resource: jobs.batch, dns: false}]}`

// resolver is a real Pod in which names are looked up.
type resolver struct {
	side *harness.Side
	pod  string
}

func applyResolver(up *harness.Side, name, settings string) {
	up.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: app, image: %q}], %s}}`, name, lab.BusyboxImage, settings))
}

func awaitResolver(down *harness.Side, name string) resolver {
	down.Await("pod/"+name, harness.Condition("Ready", "True"))
	return resolver{down, name}
}

func (r resolver) awaitOutput(t *testing.T, command, want string) {
	t.Helper()
	harness.Eventually(t, command+" to print "+want, func() error {
		out, err := r.side.TryKubectl("exec", r.pod, "--", "sh", "-c", command+" 2>&1 || true")
		if err == nil && !strings.Contains(out, want) {
			return fmt.Errorf("it printed %q", out)
		}
		return err
	})
}

// awaitAddress goes through the C library, which follows the search path and rejects an answer for another name.
// ping prints the address, and then finds that it may not send.
func (r resolver) awaitAddress(t *testing.T, name, address string) {
	t.Helper()
	r.awaitOutput(t, "ping -c 1 -w 1 "+name, "("+address+")")
}

// registerNames applies what register prints, but for the agent's own Pods: the test runs the agent.
func registerNames(t *testing.T, env *harness.Env, home *harness.Side, flags ...string) {
	registered := env.Syncer(append([]string{"register", "east", "--from-kubeconfig", env.Up.Kubeconfig, "--agent-namespace", home.Namespace}, flags...)...)
	if registered.Code != 0 {
		t.Fatalf("register failed:\n%s", registered.Stderr)
	}
	documents := slices.DeleteFunc(strings.Split(registered.Stdout, "---\n"), func(text string) bool { return strings.Contains(text, "--leader-elect") })
	home.Kubectl("apply", "-f", env.File("names.yaml", strings.Join(documents, "---\n")))
}

// makeHome makes the agent's namespace, for a test that needs the cluster's DNS.
func makeHome(t *testing.T, env *harness.Env, home *harness.Side) {
	if err := env.Lab.Node.NoDNS; err != nil {
		t.Fatal(err)
	}
	home.Kubectl("create", "namespace", home.Namespace)
	t.Cleanup(func() { home.Delete("namespace/" + home.Namespace) })
	home.Kubectl("label", "namespace", home.Namespace, "pod-security.kubernetes.io/enforce=restricted")
}

// installNameServer installs all but the agent's Pods.
func installNameServer(t *testing.T, env *harness.Env, home *harness.Side) {
	makeHome(t, env, home)
	importAgentImage(t, env)
	registerNames(t, env, home, "--image", agentImage)
}

// installCoreDNS installs the previous release, with a name server of the workspace's own. It returns that server's Service.
func installCoreDNS(t *testing.T, env *harness.Env, home *harness.Side) harness.Object {
	makeHome(t, env, home)
	registerNames(t, env.WithProgram(lab.PreviousSyncer), home, "--image=lab.invalid/missing:1", "--config", env.File("config.yaml", namesSettings),
		"--share-name-server=false", "--dns-image", lab.CoreDNSImage, "--workload-server=https://kcp."+home.Namespace+".svc:6443")
	return home.List("services")[0]
}

// onlyPort53 is a policy of the operator's that lets every Pod ask the workspace's CoreDNS, and nothing else. It takes the origin.
const onlyPort53 = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: only-53}, spec: {podSelector: {}, policyTypes: [Egress],
  egress: [{to: [{namespaceSelector: {}, podSelector: {matchLabels: {kcp-syncer.dev/dns: %q}}}], ports: [{protocol: UDP, port: 53}]}]}}`

// keepAsking has the Pod look up a name five times a second, until the function that is returned is called. That returns a line for
// each lookup. A lookup may ask twice, since the one question that is under way when a Service changes can be lost.
func (r resolver) keepAsking(name, address string) (stop func() string) {
	loop := fmt.Sprintf(`while [ ! -e /dev/shm/stop ]; do nslookup -type=a -timeout=2 -retry=2 %s | grep -q %s && echo found || echo lost; sleep 0.2; done`, name, address)
	r.side.Kubectl("exec", r.pod, "--", "sh", "-c", "("+loop+") > /dev/shm/lookups 2>&1 < /dev/null &")
	return func() string {
		return r.side.Kubectl("exec", r.pod, "--", "sh", "-c", "touch /dev/shm/stop; cat /dev/shm/lookups")
	}
}

// installNeighbour returns the address of a Service that stands for another workspace's.
func installNeighbour(t *testing.T, env *harness.Env) string {
	bank := env.Down.In("bank-99999999")
	bank.Kubectl("create", "namespace", bank.Namespace)
	t.Cleanup(func() { bank.Delete("namespace/" + bank.Namespace) })
	bank.Kubectl("create", "service", "clusterip", "ledger", "--tcp=80")
	return bank.Get("service/ledger").Field(".spec.clusterIP")
}

func TestUpstreamNamesResolveInPods(t *testing.T) {
	env := harness.New(t)
	home := env.Down.In("names")
	server := installCoreDNS(t, env, home)
	home.Kubectl("create", "service", "clusterip", "kcp", "--tcp=6443")
	home.Await("deployment/"+server.GetName(), harness.Field(".status.readyReplicas", "2"))
	agent := env.WithProgram(lab.PreviousSyncer).StartInstalledAgent(home)

	up, long := env.Place("shop"), env.Place(strings.Repeat("long", 15))
	up.Apply(namedServices)
	applyResolver(up, "own", `dnsPolicy: None, dnsConfig: {nameservers: [`+env.Lab.Host+`], searches: [outside.example]}`)
	up.Kubectl("create", "job", "plain", "--image", lab.BusyboxImage)
	long.Kubectl("create", "service", "clusterip", "web", "--tcp=80")
	applyResolver(long, "client", `dnsConfig: {searches: [outside.example]}`)
	down, longDown := env.Mapped("shop"), env.Mapped(long.Namespace)
	db, own, client := awaitResolver(down, "db-0"), awaitResolver(down, "own"), awaitResolver(longDown, "client")
	down.Await("job/plain", harness.Field(".status.ready", "1"))
	web, longWeb := down.Await("service/web").Field(".spec.clusterIP"), longDown.Await("service/web").Field(".spec.clusterIP")
	down.Await("networkpolicy/only-dns", harness.Contains(".spec.egress[*].to", server.Field(".spec.selector")))
	agent.Stop()

	expectNames := func() {
		for name, address := range map[string]string{
			"web": web, "web.shop": web, "web.shop.svc.cluster.local": web, "web." + down.Namespace: web,
			"db-0.db.shop.svc": down.Get("pod/db-0").Field(".status.podIP"),
			"kcp.names.svc":    home.Get("service/kcp").Field(".spec.clusterIP"),
			lab.OutsideName:    lab.OutsideAddress,
		} {
			db.awaitAddress(t, name, address)
		}
		db.awaitOutput(t, "nslookup -type=srv db.shop.svc.cluster.local", " db-0.db.shop.svc.cluster.local")

		// A namespace whose name is cut, and a search domain of the Pod's own.
		client.awaitAddress(t, "web", longWeb)
		client.awaitAddress(t, "web.shop", web)
		client.awaitAddress(t, "www", lab.OutsideAddress)
		client.awaitOutput(t, "nslookup web."+long.Namespace+".svc.cluster.local", "NXDOMAIN")
	}
	expectNames()
	neighbour := installNeighbour(t, env)
	client.awaitOutput(t, "nslookup "+neighbour+" "+env.Lab.Host, "ledger.bank-99999999")
	own.awaitAddress(t, "www", lab.OutsideAddress)
	own.awaitOutput(t, "cat /etc/resolv.conf", "nameserver "+env.Lab.Host)
	plain := resolver{down, "job/plain"}
	plain.awaitAddress(t, "web", web)
	plain.awaitOutput(t, "nslookup web.shop.svc.cluster.local", "NXDOMAIN")

	t.Log("an upgrade moves the workspace to the shared name server, while its Pods run and look names up")
	const container = ".status.containerStatuses[0].containerID"
	running := down.Get("pod/db-0").Field(container)
	longDown.Apply(fmt.Sprintf(onlyPort53, server.GetLabels()["kcp-syncer.dev/dns"]))
	importAgentImage(t, env)
	stops := []func() string{db.keepAsking("web.shop.svc.cluster.local", web), client.keepAsking("web.shop.svc.cluster.local", web)}
	registerNames(t, env, home, "--upgrade", "--image", agentImage, "--to-kubeconfig", env.Down.Kubeconfig)
	agent = env.StartInstalledAgent(home)
	home.Await("service/"+server.GetName(), harness.Contains(".spec.selector", "east.all"), harness.Field(".spec.clusterIP", server.Field(".spec.clusterIP")))
	for _, resource := range []string{"deployment", "configmap", "pdb"} {
		home.AwaitGone(resource + "/" + server.GetName())
	}
	for _, stop := range stops {
		lookups := stop()
		harness.Includes(t, "the lookups", lookups, "found")
		harness.Equal(t, "the lookups that failed", strings.Count(lookups, "lost"), 0)
	}
	agent.Stop()
	expectNames()
	db.awaitOutput(t, "nslookup "+neighbour, "NXDOMAIN")
	db.awaitOutput(t, "nslookup "+web, "web."+down.Namespace+".svc")
	down.Expect("pod/db-0", harness.Field(container, running))

	gateway := env.StartGateway()
	env.StartInstalledAgent(home, "--workload-server="+gateway.URL(), "--workload-ca-file="+gateway.CertFile)
	expectNamesOfAPlainCluster(t, env, web, home.Get("service/kcp").Field(".spec.clusterIP"))

	t.Log("a set that is made anew over a Pod of the earlier release does not change that Pod's name")
	up.Kubectl("delete", "statefulset/db", "--cascade=orphan")
	up.Apply(namedServices)
	down.Await("statefulset/db", harness.Field(".spec.template.spec.initContainers", ""))
}

// neverReady looks its own full name up as the first thing that it does. Its policy allows DNS by the protocol alone.
const neverReady = `
{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {type: ExternalName, externalName: web.shop.svc.cluster.local}}
---
{apiVersion: v1, kind: Service, metadata: {name: platform}, spec: {type: ExternalName, externalName: kcp.names.svc.cluster.local}}
---
{apiVersion: v1, kind: Pod, metadata: {name: clerk}, spec: {subdomain: clerks, hostname: clerk, containers: [{name: app, image: "` + lab.KubectlImage + `"}]}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-udp}
spec:
  podSelector: {matchLabels: {app: queue}}
  policyTypes: [Egress]
  egress: [{to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}], ports: [{protocol: UDP}]}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: queue}
spec:
  serviceName: queue
  selector: {matchLabels: {app: queue}}
  template:
    metadata: {labels: {app: queue}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: queue
        image: "` + lab.BusyboxImage + `"
        command: [sh, -c, "ping -c 1 -w 1 queue-0.queue.office.svc.cluster.local > /dev/shm/first 2>&1; sleep infinity"]
        readinessProbe: {exec: {command: ["false"]}}
        resources: {limits: {memory: 32Mi}}`

// expectNamesOfAPlainCluster takes the addresses of the workspace's Service shop/web, and of the cluster's names/kcp.
func expectNamesOfAPlainCluster(t *testing.T, env *harness.Env, web, platform string) {
	up := env.Place("office")
	up.Apply(neverReady)
	down := env.Mapped("office")
	pod := down.Await("pod/queue-0", harness.Field(".status.phase", "Running"))
	queue := resolver{down, "queue-0"}
	queue.awaitOutput(t, "cat /dev/shm/first", "("+pod.Field(".status.podIP")+")")
	queue.awaitOutput(t, "hostname -f", "queue-0.queue.office.svc.cluster.local")
	queue.awaitAddress(t, "front", web)
	queue.awaitAddress(t, "platform", platform)

	up.Await("statefulset/queue", harness.Contains(".metadata.annotations", "hosts-file"))

	clerk := awaitResolver(down, "clerk")
	up.Await("pod/clerk", harness.Condition("Ready", "True"), harness.Field(".status.initContainerStatuses", ""))
	clerk.awaitAddress(t, "kubernetes.default", env.Up.In("default").Await("service/kubernetes").Field(".spec.clusterIP"))
	clerk.awaitOutput(t, whoAmI, "system:serviceaccount:office:default")
}

// whoAmI dials the API server by its name, with the mounted CA and token.
const whoAmI = "kubectl --server https://kubernetes.default.svc --certificate-authority " + harness.CredentialsDir + "/ca.crt " +
	"--token $(cat " + harness.CredentialsDir + "/token) auth whoami"
