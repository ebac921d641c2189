package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// startAdmission returns once kcp asks the cluster before each write.
func startAdmission(env *harness.Env, flags ...string) (*harness.Gateway, *harness.Agent) {
	gateway := env.StartWebhookGateway()
	agent := env.StartAgent(gateway.AgentFlags(flags...)...)
	awaitAdmission(env, "probe")
	return gateway, agent
}

func awaitAdmission(env *harness.Env, namespace string) {
	file := env.File("probe.yaml", serviceWithSpec("probe", `ports: [{port: 99999}]`))
	env.Place(namespace).AwaitRefusal("must be between 1 and 65535", "create", "--dry-run=server", "-f", file)
}

func podWithSpec(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s}}`, name, spec)
}

const oneContainer = `containers: [{name: app, image: a}]`

func TestClusterJudgesEachWrite(t *testing.T) {
	env := harness.New(t)
	startAdmission(env, "--resources=deployments,pods,services,resourcequotas,limitranges,endpoints,endpointslices", "--mirror=pods,replicasets",
		"--endpoint-ranges=192.0.2.0/24")
	runScenarios(t, env, map[string]func(scenario){
		"the first write is judged": firstWriteIsJudged,
		"an edit is judged":         editIsJudged,
		"a quota holds":             quotaHolds,
		"addresses are judged":      addressesAreJudged,
		"what is missing is no fault": func(s scenario) {
			s.up.Apply(podWithSpec("early", `serviceAccountName: later, containers: [{name: app, image: a, envFrom: [{secretRef: {name: later}}]}]`))
			s.up.Apply(accountNamed("later"))
			s.down().Await("pod/early")
		},
		"what stays upstream is not judged": func(s scenario) {
			s.up.Apply(`{apiVersion: v1, kind: Service, metadata: {name: odd, labels: {kcp-syncer.dev/target: ""}}, spec: {ports: [{port: 99999}]}}`)
			s.up.Patch("service/odd", `metadata: {labels: {kcp-syncer.dev/target: east}}`)
			s.up.AwaitWarning("service/odd", "RefusedByCluster")
			s.up.Delete("service/odd")
			s.up.AwaitGone("service/odd")
		},
	})
}

func firstWriteIsJudged(s scenario) {
	for manifest, words := range map[string]string{
		serviceWithSpec("web", `ports: [{port: 99999}]`):                     "must be between 1 and 65535",
		serviceWithSpec("web", `ports: [{port: 1}], externalIPs: [8.8.8.8]`): "spec.externalIPs is not allowed",
		podWithSpec("web", `hostPID: true, `+oneContainer):                   `violates PodSecurity "baseline`,
		podWithSpec("web", `containers: [{name: app, image: a, imagee: a}]`): "imagee",
	} {
		file := s.env.File("object.yaml", manifest)
		for _, dryRun := range []string{"server", "none"} {
			_, err := s.up.TryKubectl("apply", "--dry-run="+dryRun, "--validate=strict", "-f", file)
			harness.Refused(s.T, manifest, err, words)
		}
	}
	harness.Equal(s.T, "what was stored", s.up.Kubectl("get", "pods,services", "-o", "name"), "")
}

func editIsJudged(s scenario) {
	s.up.Apply(deployment("web", "web:1"))
	s.down().Await("deployment/web")
	_, err := s.up.TryKubectl("patch", "deployment/web", "--type=merge", "-p",
		`{"spec": {"selector": {"matchLabels": {"more": "yes"}}, "template": {"metadata": {"labels": {"more": "yes"}}}}}`)
	harness.Refused(s.T, "a new selector", err, "field is immutable")
	_, err = s.up.TryKubectl("apply", "--validate=strict", "-f", s.env.File("web.yaml", strings.Replace(deployment("web", "web:1"), "spec: {", "spec: {pausd: true, ", 1)))
	harness.Refused(s.T, "an unknown field", err, "pausd")
	s.up.Apply(deployment("web", "web:2"))
	s.down().Await("deployment/web", harness.Field(firstImage, "web:2"))
}

func quotaHolds(s scenario) {
	s.up.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: small}, spec: {hard: {pods: "1", requests.cpu: "1"}}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, defaultRequest: {cpu: 100m}}]}}`)
	s.down().Await("quota/small", harness.Field(".status.used.pods", "0"))
	s.down().Await("limitrange/small")
	s.up.Apply(podWithSpec("first", oneContainer))
	s.down().Await("pod/first", harness.Field(".spec.containers[0].resources.requests.cpu", "100m"))
	s.up.Await("quota/small", harness.Field(".status.used.pods", "1"), harness.Field(`.status.used.requests\.cpu`, "100m"))
	harness.Refused(s.T, "a second Pod", s.up.TryApply(podWithSpec("second", oneContainer)), "exceeded quota: small")

	s.up.Delete("quota/small")
	s.down().AwaitGone("quota/small")
	harness.Eventually(s.T, "the second Pod is taken", func() error { return s.up.TryApply(podWithSpec("second", oneContainer)) })
}

func addressesAreJudged(s scenario) {
	endpoints := func(addresses string) string {
		return `{apiVersion: v1, kind: Endpoints, metadata: {name: db}, subsets: [{ports: [{port: 80}], addresses: [` + addresses + `]}]}`
	}
	const own, allowed, shown = "10.244.7.7", "192.0.2.1", ".subsets[*].addresses[*].ip"
	s.up.Apply(podWithSpec("db", oneContainer))
	s.down().Await("pod/db")
	harness.Refused(s.T, "a stranger's address", s.up.TryApply(endpoints(`{ip: `+own+`}`)), "no running Pod of this workspace has the address "+own)
	harness.Refused(s.T, "a stranger's address in a slice", s.up.TryApply(
		`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: db}, addressType: IPv4, endpoints: [{addresses: [10.244.7.8]}]}`), "10.244.7.8")

	s.down().SetStatus("pod/db", `{phase: Running, podIP: `+own+`, podIPs: [{ip: `+own+`}]}`)
	s.up.Await("pod/db", harness.Field(".status.podIP", own))
	s.up.Apply(endpoints(`{ip: ` + own + `}, {ip: ` + allowed + `}`))
	s.down().Await("endpoints/db", harness.Field(shown, own+" "+allowed))

	// A backup tool's finalizer keeps the copy, and no edit reaches that any more.
	s.up.Apply(withFinalizer(strings.Replace(endpoints(`{ip: `+own+`}`), "name: db", "name: kept", 1), "example.com/backup"))
	s.down().Await("endpoints/kept")
	s.up.Delete("endpoints/kept")

	s.down().SetStatus("pod/db", `{phase: Succeeded}`)
	s.down().Await("endpoints/kept", harness.Field(shown, ""))
	s.down().Await("endpoints/db", harness.Field(shown, allowed))
	s.up.AwaitWarning("endpoints/db", "ForeignAddress")
}

func TestAdmissionNeverBlocksForAnAbsence(t *testing.T) {
	env := harness.New(t)
	const hook = "validatingwebhookconfiguration/kcp-syncer-admission"
	gateway, agent := startAdmission(env, "--resources=services")
	up := env.Place("shop")

	agent.Stop()
	up.Apply(serviceWithSpec("no-agent", `ports: [{port: 99999}]`))
	agent.Start()
	awaitAdmission(env, "shop")
	gateway.Stop()
	up.Apply(serviceWithSpec("no-gateway", `ports: [{port: 99999}]`))
	up.AwaitWarning("service/no-gateway", "RefusedByCluster")

	env.Up.Expect(hook)
	agent.Stop()
	env.StartAgent(gateway.AgentFlags("--resources=services", "--cluster-admission=false")...)
	env.Up.AwaitGone(hook)
}
