package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const nfsVolume = `volumes: [{name: data, nfs: {server: 192.0.2.1, path: /}}]`

func isolationConfig(env *harness.Env, name, settings string) string {
	return "--config=" + env.File(name+".yaml", "{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, workspaceDefaults: {"+settings+"}}")
}

// ingressTo returns an Ingress that leads one host to a Service.
func ingressTo(name, host, service string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {rules: [{host: %q,
  http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}]}}]}}`, name, host, service)
}

func externalName(name string) string {
	return serviceWithSpec(name, `type: ExternalName, externalName: db.neighbour.svc.cluster.local`)
}

// TestWorkspacesKeepOutOfEachOthersWay has two agents. One judges each write, and the other has no gateway.
func TestWorkspacesKeepOutOfEachOthersWay(t *testing.T) {
	judged := harness.New(t)
	unjudged := judged.WithNewWorkspace()
	const resources = "--resources=ingresses,services,pods"
	unjudged.StartAgent(resources)
	startAdmission(judged, resources, "--show=priorityclasses", isolationConfig(judged, "judged", `quota: {pods: 3, requests.cpu: 4}`))
	neighbour := func(s scenario) scenario {
		env := unjudged.For(s.T)
		return scenario{T: s.T, env: env, up: env.Place(s.up.Namespace)}
	}
	runScenarios(t, judged, map[string]func(scenario){
		"a host has one owner":     func(s scenario) { hostHasOneOwner(s, neighbour(s)) },
		"a race has one winner":    func(s scenario) { raceHasOneWinner(s, neighbour(s)) },
		"no route leads to a name": func(s scenario) { noRouteLeadsToAName(s, neighbour(s)) },
		"pods keep to the rules":   func(s scenario) { podsKeepToTheRules(s, neighbour(s)) },
		"one budget covers all":    oneBudgetCoversAll,
	})
}

func hostHasOneOwner(judged, unjudged scenario) {
	unjudged.up.Apply(ingressTo("web", "shop.owned.example", "web"))
	owner := unjudged.down()
	owner.Await("ingress/web")
	judged.env.Down.Apply(ingressTo("owned", "console.owned.example", "console"))
	judged.Cleanup(func() { judged.env.Down.Delete("ingress/owned") })
	alias := strings.Replace(ingressTo("web", "free.owned.example", "web"), "{name: web}",
		"{name: web, annotations: {nginx.ingress.kubernetes.io/server-alias: SHOP.owned.example}}", 1)
	for _, manifest := range []string{ingressTo("web", "console.owned.example", "web"), ingressTo("web", "shop.owned.example", "web"), ingressTo("web", "*.owned.example", "web"), alias} {
		judged.up.AwaitRefusal("is taken in this cluster", "create", "--dry-run=server", "-f", judged.env.File("taken.yaml", manifest))
	}
	refusal := judged.up.TryApply(ingressTo("web", "shop.owned.example", "web"))
	harness.Refused(judged.T, "a neighbour's host", refusal, "the host shop.owned.example is taken")
	harness.Equal(judged.T, "the refusal names the neighbour", strings.Contains(refusal.Error(), strings.TrimPrefix(owner.Namespace, unjudged.up.Namespace)), false)

	unjudged.up.Apply(ingressTo("login", "shop.owned.example", "login"))
	owner.Await("ingress/login")

	judged.up.Apply(ingressTo("web", "blog.owned.example", "web"))
	judged.down().Await("ingress/web")
	unjudged.up.Apply(ingressTo("web", "blog.owned.example", "web"))
	unjudged.up.AwaitWarning("ingress/web", "the host blog.owned.example is taken")
	owner.Expect("ingress/web", harness.Field(".spec.rules[0].host", "shop.owned.example"))
	judged.up.Delete("ingress/web")
	owner.Await("ingress/web", harness.Field(".spec.rules[0].host", "blog.owned.example"))
}

// raceHasOneWinner lets both agents find the same hosts at once, by placing a namespace that has them already.
func raceHasOneWinner(a, b scenario) {
	const hosts = 8
	var placing sync.WaitGroup
	for _, s := range []scenario{a, b} {
		s.up.Apply(serviceWithSpec("web", `ports: [{port: 80}]`))
		s.down().Await("service/web")
		s.up.Patch("service/web", `metadata: {labels: {kcp-syncer.dev/target: east}}`) // That keeps the cluster's namespace.
		s.env.Up.Patch("namespace/"+s.up.Namespace, `metadata: {labels: {kcp-syncer.dev/target: ""}}`)
		for i := range hosts {
			s.up.Apply(ingressTo(fmt.Sprint("web-", i), fmt.Sprint("web-", i, ".raced.example"), "web"))
		}
	}
	for _, s := range []scenario{a, b} {
		placing.Go(func() {
			s.env.Up.Patch("namespace/"+s.up.Namespace, `metadata: {labels: {kcp-syncer.dev/target: east}}`)
		})
	}
	placing.Wait()
	for i := range hosts {
		ref, winner, loser := fmt.Sprint("ingress/web-", i), a, b
		harness.Eventually(a.T, "one has "+ref, func() error {
			winner, loser = loser, winner
			_, err := winner.down().TryGet(ref)
			return err
		})
		loser.up.AwaitWarning(ref, "is taken")
		loser.down().ExpectAbsent(ref)
	}
}

func noRouteLeadsToAName(judged, unjudged scenario) {
	const words = "of type ExternalName, which could name anything inside the cluster"
	judged.up.Apply(externalName("early") + "\n---\n" + ingressTo("early", "judged.named.example", "late"))
	judged.down().Await("service/early")
	judged.down().Await("ingress/early")
	harness.Refused(judged.T, "the Ingress comes second", judged.up.TryApply(ingressTo("late", "judged.named.example", "early")), words)
	harness.Refused(judged.T, "the Service comes second", judged.up.TryApply(externalName("late")), words)

	unjudged.up.Apply(ingressTo("web", "unjudged.named.example", "db") + "\n---\n" + serviceWithSpec("db", `clusterIP: None`))
	down := unjudged.down()
	down.Await("ingress/web")
	down.Await("service/db")
	unjudged.up.Patch("service/db", `spec: {type: ExternalName, externalName: db.neighbour.svc.cluster.local, clusterIP: null, clusterIPs: null}`)
	unjudged.up.AwaitWarning("service/db", words)
	down.Expect("service/db", harness.Field(".spec.externalName", ""))
	unjudged.up.Delete("ingress/web")
	unjudged.up.Delete("service/db")
	unjudged.up.AwaitGone("service/db")
	unjudged.up.Apply(externalName("db"))
	down.Await("service/db", harness.Field(".spec.type", "ExternalName"))
}

func podsKeepToTheRules(judged, unjudged scenario) {
	for name, tc := range map[string]struct{ spec, words string }{
		"remote": {nfsVolume, "the volume data is of type nfs"},
		"urgent": {"priorityClassName: system-node-critical", "priorityClassName is system-node-critical, which this workspace may not use"},
	} {
		manifest := podWithSpec(name, tc.spec+", "+oneContainer)
		harness.Refused(judged.T, name, judged.up.TryApply(manifest), tc.words)
		unjudged.up.Apply(manifest)
		unjudged.up.AwaitWarning("pod/"+name, tc.words)
		unjudged.down().ExpectAbsent("pod/" + name)
	}
	judged.env.Down.Apply(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: on-offer}, value: 1}`)
	judged.Cleanup(func() { judged.env.Down.Delete("priorityclass/on-offer") })
	judged.env.Up.Await("priorityclass/on-offer")
	judged.env.Up.ExpectAbsent("priorityclass/system-node-critical")
}

// oneBudgetCoversAll asks for more than an even share, and then for more than is left.
func oneBudgetCoversAll(s scenario) {
	pod := func(name, cpu string) string {
		return podWithSpec(name, `containers: [{name: app, image: a, resources: {requests: {cpu: `+cpu+`}}}]`)
	}
	used := func(cpu string) harness.Check { return harness.Field(`.status.quota.used.requests\.cpu`, cpu) }
	s.up.Apply(pod("large", "3500m"))
	s.down().Await("pod/large")
	s.env.Up.Await(eastTarget, used("3500m"), harness.Field(".status.quota.hard.pods", "3"))

	other := s.env.Place("same-budget")
	other.Apply(pod("small", "400m"))
	s.env.Up.Await(eastTarget, used("3900m"))
	harness.Refused(s.T, "more than is left", other.TryApply(pod("late", "200m")), "requested: requests.cpu=200m, used: requests.cpu=3900m, limited: requests.cpu=4")
	s.up.Delete("pod/large")
	s.env.Up.Await(eastTarget, used("400m"))
	other.Apply(pod("late", "3600m"))
	s.env.Mapped(other.Namespace).Await("pod/late")
}

// TestStricterSettingsStopNothing has a cluster of its own, since a default PriorityClass is everyone's.
func TestStricterSettingsStopNothing(t *testing.T) {
	env := harness.New(t).WithNewCluster()
	env.Down.Apply(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: ordinary}, value: 100, globalDefault: true}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: 1}`)
	env.Down.Apply(ingressTo("oldest", "console.example", "console"))
	flags := []string{"--resources=deployments,pods,ingresses,services,resourcequotas", "--show=priorityclasses"}
	agent := env.StartAgent(append(flags, "--pod-security-level=privileged", isolationConfig(env, "lax", `priorityClasses: ["*", system-*], quota: {pods: 5}`))...)
	up := env.Place("shop")
	up.Apply(strings.Join([]string{
		deploymentWith("remote", `{priorityClassName: low, `+nfsVolume+`, `+oneContainer+`}`),
		deploymentWith("urgent", `{priorityClassName: system-node-critical, `+oneContainer+`}`),
		deploymentWith("pinned", `{priorityClassName: low, nodeSelector: {pool: gpu}, `+oneContainer+`}`),
		deploymentWith("modest", `{priorityClassName: low, `+oneContainer+`}`),
		podWithSpec("bare", `priorityClassName: low, `+oneContainer), ingressTo("web", "old.example", "web"),
		ingressTo("shared", "shared.shop.example", "web"), ingressTo("named", "named.shop.example", "db"),
	}, "\n---\n"))
	down := env.Mapped("shop")
	expectUntouched := awaitCopies(down, "pod/bare", "ingress/web", "ingress/shared", "ingress/named", "deployment/pinned")
	awaitCopies(down, "deployment/remote", "deployment/urgent", "deployment/modest", "quota/kcp-syncer-quota")
	token := down.Credentials("deployment/remote", podTemplate)
	env.Up.Await("priorityclass/system-node-critical")
	env.AwaitIdle()
	agent.Stop()
	// These stand for what an earlier release has let through.
	env.Down.Apply(ingressTo("oldest", "shared.shop.example", "console"))
	down.Apply(externalName("db"))

	env.StartAgent(append(flags, isolationConfig(env, "strict", `hosts: ["*.shop.example"], priorityClasses: [low], nodeSelector: {pool: tenants}`))...)
	for ref, words := range map[string]string{
		"deployment/remote": "of type nfs", "deployment/urgent": "system-node-critical", "deployment/pinned": "pool=gpu",
		"pod/bare": "made before the cluster's operator set the nodeSelector", "ingress/web": "use *.shop.example",
		"ingress/shared": "is taken", "ingress/named": "of type ExternalName",
	} {
		harness.Equal(t, "the reason for "+ref, up.AwaitWarning(ref, words).Field(".reason"), "RunsAgainstPolicy")
	}
	down.Await("deployment/modest", harness.Field(podTemplate+".nodeSelector.pool", "tenants"))
	down.AwaitGone("quota/kcp-syncer-quota")
	env.Up.AwaitGone("priorityclass/system-node-critical")
	env.Up.AwaitGone("priorityclass/ordinary")
	env.Up.Expect("priorityclass/low")
	env.AwaitIdle()
	down.Expect("deployment/pinned", harness.Field(podTemplate+".nodeSelector.pool", "gpu"))
	expectUntouched()

	up.Patch("ingress/shared", `metadata: {labels: {edited: "yes"}}`)
	down.Await("ingress/shared", harness.Field(".metadata.labels.edited", "yes"))
	// Only workloads that break a rule are left to need the token.
	for _, name := range []string{"deployment/modest", "pod/bare"} {
		up.Delete(name)
		down.AwaitGone(name)
	}
	down.Delete("secret/" + token.GetName())
	down.Await("secret/"+token.GetName(), harness.Replaces(token))
	down.SetStatus("deployment/remote", `{replicas: 1}`)
	up.Await("deployment/remote", harness.Field(".status.replicas", "1"))
	up.Patch("deployment/remote", `spec: {replicas: 0}`)
	down.Await("deployment/remote", harness.Field(".spec.replicas", "0"))
	up.Patch("deployment/urgent", `spec: {replicas: 9}`)
	up.AwaitWarning("deployment/urgent", "NotAllowed")
	down.Expect("deployment/urgent", harness.Field(".spec.replicas", "1"))

	up.Apply(deployment("classless", "web:1"))
	up.AwaitWarning("deployment/classless", "the cluster's default class ordinary")
	down.ExpectAbsent("deployment/classless")
}
