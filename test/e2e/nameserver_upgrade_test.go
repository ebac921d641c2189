package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// The test with real Pods is in ./node. This one starts from the oldest release, which has no shared name server, and holds the move
// up to see its order.
func TestUpgradeMovesAServiceFromCoreDNSOnlyWhenItsPortIsAllowed(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	lists := []string{"--resources=deployments,networkpolicies", "--mirror=", "--serve-only="}
	old, without := r.withEnv(r.WithProgram(lab.ReleasedSyncer)), r.withEnv(r.WithNewWorkspace().WithProgram(lab.ReleasedSyncer))
	old.install(lists...)
	without.install(append(lists, "--add", "--dns-image=")...)
	released := old.start(lists...)
	up, otherUp := r.Place("shop"), without.Place("shop")
	down, otherDown := r.Mapped("shop"), without.Mapped("shop")
	otherUp.AwaitServed("deployments.apps")
	applyDeployments(up, "web")
	applyDeployments(otherUp, "web")
	up.Apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: dns}, spec: {podSelector: {}, egress: [{ports: [{port: 53}]}]}}`)
	service := r.home.Get(dnsService(r.Env))
	name, origin := service.GetName(), service.GetLabels()[api.LabelDNS]
	web, otherWeb := down.Await("deployment/web", uses(service)), otherDown.Await("deployment/web", resolvesBy(""))
	down.Await("networkpolicy/dns")
	down.Apply(onlyPort53)
	r.home.Apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: only-53}, spec: {podSelector: {}, ingress: [{ports: [{protocol: UDP, port: 53}]}]}}`)
	r.home.Await("serviceaccount/default")
	r.home.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {%s}, metadata: {name: coredns, labels: {kcp-syncer.dev/dns: %q},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: %s, uid: %s}]}}`, oneContainer, origin, name, r.home.Get("deployment/"+name).GetUID()))
	r.home.SetStatus("pod/coredns", `{conditions: [{type: Ready, status: "True"}]}`)

	down.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: plain}, spec: {` + oneContainer + `}}`)
	// The Deployment has no status, so register takes this CoreDNS to be down. Its Service must stay, since a Pod holds the address.
	down.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {` + oneContainer + `, dnsConfig: {nameservers: [` + service.Field(".spec.clusterIP") + `]}}}`)

	harness.Includes(t, "a dry run", r.onInstalled("--upgrade", "--image=syncer:new", "--dry-run").Stderr, "moves the Service "+name, "has no name server")
	r.home.ExpectAbsent("role/" + name)
	upgraded := r.onInstalled("--upgrade", "--image=syncer:new")
	harness.Equal(t, "whether the manifests have anything of a workspace's name server", strings.Contains(upgraded.Stdout, api.DNSName("")), false)
	r.apply(upgraded)
	r.home.Expect("networkpolicy/kcp-syncer-names-east", harness.Field(".spec.ingress[*].ports[*].endPort", "32767"))
	otherUp.Patch("deployment/web", `spec: {replicas: 2}`)
	otherDown.Await("deployment/web", harness.Field(".spec.replicas", "2"))
	released.Stop()

	t.Log("nothing moves before the shared name server is ready")
	r.start()
	unmoved := harness.Field(".spec.ports[*].targetPort", "53 53")
	says := func(text string) harness.Check {
		return harness.Contains(`.status.conditions[?(@.type=="NameServer")].message`, text)
	}
	r.Up.Await(eastTarget, nameServerIs("Moving"), says("No Pod with the label"))
	r.home.Expect("service/"+name, unmoved)

	t.Log("nor while the cluster refuses the policy that allows the new port")
	down.Await("networkpolicy/kcp-syncer-isolation-deny")
	const count = "count/networkpolicies.networking.k8s.io"
	down.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: full}, spec: {hard: {` + count + `: "0"}}}`)
	down.SetStatus("resourcequota/full", `{hard: {`+count+`: "0"}, used: {`+count+`: "2"}}`)
	down.AwaitRefusal("exceeded quota", "create", "--dry-run=server", "-f", r.File("probe.yaml", strings.Replace(onlyPort53, "only-53", "probe", 1)))
	server := startNameServer(r.home)
	server.setReady("True")
	r.Up.Await(eastTarget, nameServerIs("Moving"), says(down.Namespace+"/only-53"))
	down.Await("networkpolicy/dns", harness.Contains(".spec.egress[-1].to", "east.all"), harness.Contains(".spec.egress[-1].to", origin))
	r.home.Expect("service/"+name, unmoved)

	down.Delete("resourcequota/full")
	moved := server.awaitService(r.Env, harness.Field(`.spec.selector.kcp-syncer\.dev/dns`, "east.all"), harness.Field(".metadata.uid", string(service.GetUID())))
	port := moved.Field(".spec.ports[0].targetPort")
	r.home.Expect("service/"+name, harness.Field(".spec.ports[1].targetPort", port))
	down.Expect("networkpolicy/"+api.DNSName(string(down.Get("networkpolicy/only-53").GetUID())), allowsOnly(moved))
	down.Expect("networkpolicy/dns", harness.Contains(".spec.egress[-1].ports[*].port", port))
	for _, resource := range []string{"deployment", "configmap", "pdb", "role", "rolebinding"} {
		r.home.AwaitGone(resource + "/" + name)
	}
	r.Up.Await(eastTarget, nameServerIs("Answering"))

	t.Log("no workload was replaced, not even in the workspace that has had no name server")
	for _, side := range []*harness.Side{up, otherUp} {
		side.Patch("deployment/web", `spec: {replicas: 3}`)
	}
	down.Await("deployment/web", harness.Field(".spec.replicas", "3"), notRolledSince(web))
	otherDown.Await("deployment/web", harness.Field(".spec.replicas", "3"), notRolledSince(otherWeb))
	r.home.Delete(dnsService(without.Env))
	otherDown.Await("deployment/web", uses(server.awaitService(without.Env)))
}

func TestUpgradeLeavesPodsWithTheClustersDNSWhereTheNameServerNeverAnswered(t *testing.T) {
	t.Parallel()
	for _, shared := range []bool{false, true} {
		t.Run(fmt.Sprint("shared=", shared), func(t *testing.T) { upgradeWithoutAnswer(t, shared) })
	}
}

func upgradeWithoutAnswer(t *testing.T, shared bool) {
	r := newRegistration(t, harness.New(t))
	old := r.withEnv(r.WithProgram(lab.PreviousSyncer))
	old.install("--resources=pods", "--mirror=", "--serve-only=", "--show=", fmt.Sprint("--share-name-server=", shared))
	released := old.start()
	r.Up.Await(eastTarget, nameServerIs("NeverAnswered"))
	up := r.Place("shop")
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {` + oneContainer + `}}`
	up.Apply(fmt.Sprintf(pod, "before"))
	down, usesClusterDNS := r.Mapped("shop"), harness.Field(".spec.dnsConfig", "")
	down.Await("pod/before", usesClusterDNS)

	harness.Includes(t, "a dry run that turns the name server off", r.onInstalled("--upgrade", "--image=syncer:new", "--name-server=false", "--dry-run").Stderr, "has no name server")
	upgraded := r.onInstalled("--upgrade", "--image=syncer:new")
	harness.Includes(t, "what register says", upgraded.Stderr, "has no name server")
	r.apply(upgraded)
	released.Stop()
	startNameServer(r.home).setReady("True")
	r.start()
	r.Up.Await(eastTarget, harness.Condition("NameServer", ""))
	up.Apply(fmt.Sprintf(pod, "after"))
	down.Await("pod/after", usesClusterDNS)
	r.home.AwaitGone("configmap/" + r.home.Get(dnsService(r.Env)).GetName())
}
