package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/harness"
)

// nameServer stands for the shared name server of the target east. It is a Pod whose status the test writes.
type nameServer struct{ home *harness.Side }

// startNameServer makes the namespace, and a Pod that is not ready yet.
func startNameServer(home *harness.Side) nameServer {
	home.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, home.Namespace))
	home.Apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`)
	home.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: names, labels: {kcp-syncer.dev/dns: east.all}}, spec: {` + oneContainer + `}}`)
	return nameServer{home}
}

func (s nameServer) setReady(status string) {
	s.home.SetStatus("pod/names", fmt.Sprintf(`{conditions: [{type: Ready, status: %q}]}`, status))
}

// awaitService returns the Service of a workspace whose agent has run.
func (s nameServer) awaitService(env *harness.Env, checks ...harness.Check) harness.Object {
	return s.home.Await(dnsService(env), checks...)
}

func dnsService(env *harness.Env) string {
	return "service/" + api.DNSName(env.Up.Get(eastTarget).Field(".status.origin"))
}

func resolvesBy(address string) harness.Check {
	return harness.Field(podTemplate+".dnsConfig.nameservers[*]", address)
}

func uses(service harness.Object) harness.Check { return resolvesBy(service.Field(".spec.clusterIP")) }

func nameServerIs(reason string) harness.Check {
	return harness.Field(`.status.conditions[?(@.type=="NameServer")].reason`, reason)
}

func TestPodsAreSwitchedOnceTheNameServerAnswers(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments", "--agent-namespace=late-dns")
	server := startNameServer(env.Down.In("late-dns"))
	server.home.SetStatus("pod/names", `{containerStatuses: [{name: app, image: dns, imageID: "", ready: false, restartCount: 0, state: {waiting: {reason: ImagePullBackOff}}}]}`)
	env.Up.Await(eastTarget, harness.Condition("Ready", "True"), harness.Condition("NameServer", "False"), nameServerIs("NeverAnswered"))
	agent.AwaitLog(`kcp-syncer-dns-.*NeverAnswered`)
	harness.Includes(t, "the status", env.Syncer("status", "--from-kubeconfig", env.Up.Kubeconfig).Stdout, "No Pod with the label kcp-syncer.dev/dns=east.all is ready")
	up := env.Place("shop")
	applyDeployments(up, "web")
	down := env.Mapped("shop")
	down.Await("deployment/web", resolvesBy(""))

	server.setReady("True")
	service := server.awaitService(env)
	web := down.Await("deployment/web", uses(service))
	env.Up.Await(eastTarget, harness.Condition("NameServer", "True"))

	t.Log("a Service that is deleted by accident comes back with its address")
	server.home.Delete(dnsService(env))
	server.awaitService(env, harness.Replaces(service), harness.Field(".spec.clusterIP", service.Field(".spec.clusterIP")), harness.Field(".spec.ports", service.Field(".spec.ports")))

	t.Log("so does one that is deleted while the agent is away")
	agent.Stop()
	server.home.Delete(dnsService(env))
	agent.Start()
	server.awaitService(env, harness.Field(".spec.clusterIP", service.Field(".spec.clusterIP")))

	server.setReady("False")
	env.Up.Await(eastTarget, harness.Condition("NameServer", "False"), nameServerIs("Down"))
	agent.Restart()
	applyDeployments(up, "during-the-outage")
	down.Await("deployment/during-the-outage", uses(service), harness.Field(".metadata.generation", "1"))
	env.AwaitIdle()
	down.Expect("deployment/web", harness.Field(".metadata.generation", web.Field(".metadata.generation")))

	server.home.Delete("pod/names")
	server.home.Delete(dnsService(env))
	down.Await("deployment/web", resolvesBy(""))
	env.Up.Await(eastTarget, harness.Condition("NameServer", ""))
}

func TestNewWorkloadsWaitForANameServerThatIsStarting(t *testing.T) {
	env := harness.New(t)
	server := startNameServer(env.Down.In("starting-dns"))
	env.StartAgent("--resources=jobs", "--agent-namespace=starting-dns")
	up := env.Place("shop")
	down := env.Mapped("shop")
	env.Up.Await(eastTarget, nameServerIs("Starting"))

	up.Apply(jobAround("once", `containers: [{name: app, image: a}]`))
	up.AwaitWarning("job/once", "name server is starting")
	down.ExpectAbsent("job/once")
	server.setReady("True")
	down.Await("job/once", uses(server.awaitService(env)))
}

func TestOnlyUnregisterRemovesTheServiceThatANarrowAgentHasMade(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	up := r.Place("shop")
	r.install("--resources=deployments", "--mirror=", "--serve-only=", "--show=", "--namespaces=shop", "--existing-namespaces", "--to-kubeconfig", r.Down.Kubeconfig)
	server := startNameServer(r.home)
	server.setReady("True")
	up.AwaitServed("deployments.apps")
	applyDeployments(up, "web")
	down := r.Mapped("shop")
	down.Apply(onlyPort53)
	agent := r.start()

	t.Log("a workload that was waiting gets the name server at once, and the operator's policy lets it through")
	service := server.awaitService(r.Env)
	down.Await("deployment/web", uses(service), harness.Field(".metadata.generation", "1"))
	added := "networkpolicy/" + api.DNSName(string(down.Get("networkpolicy/only-53").GetUID()))
	down.Await(added, harness.Field(".spec.podSelector.matchLabels.app", "web"), allowsOnly(service))
	expectNoRefusal(t, agent)

	t.Log("the agent is without the workspace's credential for a while")
	credential := r.home.Get("secret/kcp-syncer-workspace-" + strings.TrimPrefix(service.GetName(), api.DNSName("")))
	r.home.Kubectl("label", "secret", credential.GetName(), "kcp-syncer.dev/credential-")
	agent.AwaitLog("Leaving the workspace")
	r.home.Kubectl("label", "secret", credential.GetName(), "kcp-syncer.dev/credential=east")
	up.Patch("deployment/web", `spec: {replicas: 3}`)
	down.Await("deployment/web", harness.Field(".spec.replicas", "3"), uses(service))
	r.home.Expect(dnsService(r.Env), harness.Field(".metadata.resourceVersion", service.GetResourceVersion()))

	r.unregister()
	r.home.ExpectAbsent("service/" + service.GetName())
	down.ExpectAbsent(added)
}

// onlyPort53 is a policy of the operator's, as it was written for a workspace's own CoreDNS.
const onlyPort53 = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: only-53}, spec: {podSelector: {matchLabels: {app: web}}, policyTypes: [Egress],
  egress: [{to: [{namespaceSelector: {}, podSelector: {matchExpressions: [{key: kcp-syncer.dev/dns, operator: Exists}]}}], ports: [{protocol: UDP, port: 53}]}]}}`

// allowsOnly checks that a policy allows the port to which a Service leads over UDP, and no other.
func allowsOnly(service harness.Object) harness.Check {
	return harness.Field(".spec.egress[*].ports[*].port", service.Field(".spec.ports[0].targetPort"))
}
