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
func registerNames(t *testing.T, env *harness.Env, home *harness.Side, flags ...string) (file string) {
	registered := env.Syncer(append([]string{"register", "east", "--from-kubeconfig", env.Up.Kubeconfig, "--agent-namespace", home.Namespace}, flags...)...)
	if registered.Code != 0 {
		t.Fatalf("register failed:\n%s", registered.Stderr)
	}
	documents := slices.DeleteFunc(strings.Split(registered.Stdout, "---\n"), func(text string) bool { return strings.Contains(text, "--leader-elect") })
	file = env.File("names.yaml", strings.Join(documents, "---\n"))
	home.Kubectl("apply", "-f", file)
	return file
}

// installNameServer gives a workspace one of its own, and returns the server's Service.
func installNameServer(t *testing.T, env *harness.Env, home *harness.Side) harness.Object {
	if err := env.Lab.Node.NoDNS; err != nil {
		t.Fatal(err)
	}
	home.Kubectl("create", "namespace", home.Namespace)
	t.Cleanup(func() { home.Delete("namespace/" + home.Namespace) })
	home.Kubectl("label", "namespace", home.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	registerNames(t, env, home, "--add", "--dns-image", lab.CoreDNSImage, "--workload-server=https://kcp."+home.Namespace+".svc:6443")
	return home.List("services")[0]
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
	server := installNameServer(t, env, home)
	home.Kubectl("create", "service", "clusterip", "kcp", "--tcp=6443")
	agent := env.StartAgent("--config", env.File("config.yaml", namesSettings), "--agent-namespace", home.Namespace)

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
	home.Await("deployment/"+server.GetName(), harness.Field(".status.readyReplicas", "2"))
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
	db.awaitOutput(t, "nslookup "+neighbour, "NXDOMAIN")
	own.awaitAddress(t, "www", lab.OutsideAddress)
	own.awaitOutput(t, "cat /etc/resolv.conf", "nameserver "+env.Lab.Host)
	plain := resolver{down, "job/plain"}
	plain.awaitAddress(t, "web", web)
	plain.awaitOutput(t, "nslookup web.shop.svc.cluster.local", "NXDOMAIN")

	t.Log("the workspace moves to the shared name server, and its Pods stay")
	const container = ".status.containerStatuses[0].containerID"
	running := down.Get("pod/db-0").Field(container)
	importAgentImage(t, env)
	// Another workspace brings the shared one, as an upgrade would.
	other := env.WithNewWorkspace()
	registerNames(t, other, home, "--image", agentImage, "--workload-server=https://kcp.names.svc:6443")
	home.Await("deployment/kcp-syncer-names-east", harness.Field(".status.readyReplicas", "2"))
	agent.Start()
	plainly := func() string {
		return env.Syncer("register", "east", "--from-kubeconfig", env.Up.Kubeconfig, "--agent-namespace", home.Namespace, "--image", agentImage, "--dry-run").Stdout
	}
	harness.Includes(t, "what a register prints that does not ask for the move", plainly(), "coredns", "targetPort: 53")
	moved := registerNames(t, env, home, "--upgrade", "--share-name-server", "--image", agentImage, "--to-kubeconfig", env.Down.Kubeconfig)
	env.Up.Await("synctarget/east", harness.Field(`.status.conditions[?(@.type=="NameServer")].reason`, "PortsDiffer"))
	home.Kubectl("apply", "--server-side", "--force-conflicts", "-f", moved)
	port := home.Get("service/" + server.GetName()).Field(".spec.ports[1].targetPort")
	env.Up.Await("synctarget/east", harness.Condition("NameServer", "True"), harness.Field(".status.nameServerPort", port))
	harness.Includes(t, "what it prints afterwards", plainly(), "targetPort: "+port)
	home.Expect("service/"+server.GetName(), harness.Field(".spec.clusterIP", server.Field(".spec.clusterIP")))
	down.Await("networkpolicy/only-dns", harness.Contains(".spec.egress[*].to", "east.all"))
	home.Kubectl("delete", "deployment,configmap,pdb", server.GetName(), "--cascade=foreground")
	agent.Stop()
	expectNames()
	db.awaitOutput(t, "nslookup "+neighbour, "NXDOMAIN")
	db.awaitOutput(t, "nslookup "+web, "web."+down.Namespace+".svc")
	down.Expect("pod/db-0", harness.Field(container, running))
}
