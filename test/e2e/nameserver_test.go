package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// nameServer is a workspace's Service, and a Pod behind it whose status the test writes.
type nameServer struct {
	home                  *harness.Side
	origin, name, address string
}

// installNameServer makes only the Service, for a workspace whose agent has run.
func installNameServer(env *harness.Env, namespace string) nameServer {
	origin := env.Up.Get(eastTarget).Field(".status.origin")
	s := nameServer{home: env.Down.In(namespace), origin: origin, name: api.DNSName(origin)}
	s.home.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, namespace))
	s.home.Apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`)
	s.home.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {%s: %q}}, spec: {ports: [{port: 53}]}}`, s.name, api.LabelDNS, origin))
	s.address = s.home.Get("service/" + s.name).Field(".spec.clusterIP")
	return s
}

func (s nameServer) startPod() {
	s.home.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {%s: %q}}, spec: {containers: [{name: dns, image: dns}]}}`, s.name, api.LabelDNS, s.origin))
}

func (s nameServer) setReady(status string) {
	s.home.SetStatus("pod/"+s.name, fmt.Sprintf(`{conditions: [{type: Ready, status: %q}]}`, status))
}

func (s nameServer) isUsed() harness.Check { return resolvesBy(s.address) }

func resolvesBy(address string) harness.Check {
	return harness.Field(podTemplate+".dnsConfig.nameservers[*]", address)
}

func nameServerIs(reason string) harness.Check {
	return harness.Field(`.status.conditions[?(@.type=="NameServer")].reason`, reason)
}

func TestPodsAreSwitchedOnceTheNameServerAnswers(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments", "--agent-namespace=late-dns")
	server := installNameServer(env, "late-dns")
	server.startPod()
	server.home.SetStatus("pod/"+server.name, `{containerStatuses: [{name: dns, image: dns, imageID: "", ready: false, restartCount: 0, state: {waiting: {reason: ImagePullBackOff}}}]}`)
	env.Up.Await(eastTarget, harness.Condition("Ready", "True"), harness.Condition("NameServer", "False"), nameServerIs("NeverAnswered"))
	agent.AwaitLog(server.name + `.*NeverAnswered`)
	harness.Includes(t, "the status", env.Syncer("status", "--from-kubeconfig", env.Up.Kubeconfig).Stdout, server.name+" has no ready Pod")
	up := env.Place("shop")
	applyDeployments(up, "web")
	down := env.Mapped("shop")
	down.Await("deployment/web", resolvesBy(""))

	server.setReady("True")
	web := down.Await("deployment/web", server.isUsed())
	env.Up.Await(eastTarget, harness.Condition("NameServer", "True"))

	server.setReady("False")
	env.Up.Await(eastTarget, harness.Condition("NameServer", "False"), nameServerIs("Down"))
	agent.Restart()
	applyDeployments(up, "during-the-outage")
	down.Await("deployment/during-the-outage", server.isUsed(), harness.Field(".metadata.generation", "1"))
	env.AwaitIdle()
	down.Expect("deployment/web", harness.Field(".metadata.generation", web.Field(".metadata.generation")))

	server.home.Delete("service/" + server.name)
	down.Await("deployment/web", resolvesBy(""))
	env.Up.Await(eastTarget, harness.Condition("NameServer", ""))
}

func TestNewWorkloadsWaitForANameServerThatIsStarting(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=jobs", "--agent-namespace=starting-dns")
	up := env.Place("shop")
	down := env.Mapped("shop")
	server := installNameServer(env, "starting-dns")
	server.startPod()
	env.Up.Await(eastTarget, nameServerIs("Starting"))

	up.Apply(jobAround("once", `containers: [{name: app, image: a}]`))
	up.AwaitWarning("job/once", "name server is starting")
	down.ExpectAbsent("job/once")
	server.setReady("True")
	down.Await("job/once", server.isUsed())
}

func TestUpgradeKeepsPodsOnANameServerThatIsDown(t *testing.T) {
	env := harness.New(t)
	flags := []string{"--resources=deployments", "--agent-namespace=released-dns"}
	released := env.WithProgram(lab.ReleasedSyncer).StartAgent(flags...)
	server := installNameServer(env, "released-dns")
	up := env.Place("shop")
	applyDeployments(up, "web")
	down := env.Mapped("shop")
	web := down.Await("deployment/web", server.isUsed())
	released.Stop()

	env.StartAgent(flags...)
	env.Up.Await(eastTarget, nameServerIs("Down"))
	up.Patch("deployment/web", `spec: {replicas: 3}`)
	down.Await("deployment/web", harness.Field(".spec.replicas", "3"), notRolledSince(web))
}

func TestNameServerIsTrustedWithoutTheRightToSeeItsPods(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments", "--agent-namespace=unseen-dns", "--to-kubeconfig="+env.Intercept(env.Down, func(w http.ResponseWriter, r *http.Request) bool {
		denied := strings.HasSuffix(r.URL.Path, "/unseen-dns/pods")
		if denied {
			http.Error(w, "Forbidden", http.StatusForbidden)
		}
		return denied
	}))
	server := installNameServer(env, "unseen-dns")
	applyDeployments(env.Place("shop"), "web")
	env.Mapped("shop").Await("deployment/web", server.isUsed())
	env.Up.Await(eastTarget, harness.Condition("Ready", "True"), nameServerIs("Unchecked"))
}
