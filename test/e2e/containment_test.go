package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// Namespace selectors are in selectors_test.go.
func TestWorkspaceStaysInItsNamespaces(t *testing.T) {
	const originLabel = `.metadata.labels.kcp-syncer\.dev/origin`
	env := harness.New(t)
	neighbour := env.WithNewWorkspace()
	neighbour.StartAgent("--resources=deployments", noGrace)
	applyDeployments(neighbour.Place("shop"), "web")
	theirs := neighbour.Mapped("shop")
	theirCopy := theirs.Await("deployment/web")
	theirOrigin := theirCopy.Field(originLabel)

	kind := ownKind{"Tenant", "containment.example.com"}
	kind.install(env.Down, openSchema, withStatus)
	agent := env.StartAgent("--resources=deployments,services", "--pod-spec-path=tenants=spec.pod")
	origin := env.Up.Get(eastTarget).Field(".status.origin")
	t.Cleanup(func() {
		theirs.Expect("deployment/web", stillIs(theirCopy), harness.Field(".metadata.resourceVersion", theirCopy.GetResourceVersion()))
	})
	ourKeys := fmt.Sprintf(`metadata: {labels: {kcp-syncer.dev/origin: %q}, annotations: {kcp-syncer.dev/upstream-uid: %q,
  kcp-syncer.dev/upstream-namespace: kube-system, kcp-syncer.dev/workspace: %q}}`,
		theirOrigin, neighbour.Up.In("shop").Get("deployment/web").GetUID(), neighbour.Workspace.LogicalCluster)

	agent.Stop()
	env.Up.Patch(eastTarget, ourKeys)
	env.Up.SetStatus(eastTarget, fmt.Sprintf(`{origin: %q}`, theirOrigin))
	refusal := env.Syncer("unregister", "east", "--from-kubeconfig", env.Up.Kubeconfig, "--to-kubeconfig", env.Down.Kubeconfig, "--yes")
	harness.Includes(t, "unregister's answer to the neighbour's origin on the SyncTarget", refusal.Stderr, "give --origin")
	agent.Start()
	env.Up.Await(eastTarget, harness.Field(".status.origin", origin))

	runScenarios(t, env, map[string]func(scenario){
		"the keys of the agent": func(s scenario) {
			applyDeployments(s.up, "web")
			s.up.Patch("ns/"+s.up.Namespace, ourKeys)
			s.up.Patch("ns/"+s.up.Namespace, `metadata: {labels: {seen: marker}}`)
			original := s.up.Patch("deployment/web", ourKeys)
			s.up.Patch("deployment/web", `spec: {replicas: 2}`)
			s.down().Await("deployment/web", harness.Field(".spec.replicas", "2"), harness.Field(originLabel, origin),
				harness.Field(`.metadata.annotations.kcp-syncer\.dev/upstream-uid`, string(original.GetUID())))
			s.down().Await("ns/"+s.down().Namespace, harness.Contains(".metadata.labels", "marker"), harness.Field(originLabel, origin),
				harness.Field(`.metadata.annotations.kcp-syncer\.dev/upstream-namespace`, s.up.Namespace))
		},
		"the names of other namespaces": func(s scenario) {
			for _, name := range []string{theirs.Namespace, "kube-system"} {
				applyDeployments(s.env.Place(name), "web")
				s.env.Down.In(name + "-" + origin).Await("deployment/web")
			}
			s.env.Down.In("kube-system").ExpectAbsent("deployment/web")
		},
		"Pod Security labels": func(s scenario) {
			s.settle("web")
			s.up.Patch("ns/"+s.up.Namespace, `metadata: {labels: {pod-security.kubernetes.io/enforce: privileged, pod-security.kubernetes.io/enforce-version: v1.0}}`)
			s.down().Await("ns/"+s.down().Namespace, harness.Contains(".metadata.labels", "v1.0"),
				harness.Field(`.metadata.labels.pod-security\.kubernetes\.io/enforce`, "baseline"),
				harness.Field(`.metadata.labels.pod-security\.kubernetes\.io/enforce-version`, ""))
		},
		"the name of an identity Secret": func(s scenario) {
			s.settle("web")
			identity := s.down().Credentials("deployment/web", podTemplate)
			ref := "secret/" + identity.GetName()
			s.up.Apply(secretOf(identity.GetName(), "forged"))
			s.up.Patch(ref, `metadata: {labels: {kcp-syncer.dev/target: east}}`)
			s.up.Apply(deploymentWith("reader", `{containers: [{name: app, image: a, envFrom: [{secretRef: {name: `+identity.GetName()+`}}]}]}`))
			s.up.AwaitWarning("deployment/reader", "InvalidObject")
			s.down().ExpectAbsent("deployment/reader")
			s.down().Expect(ref, stillIs(identity), harness.Field(".data.value", ""), harness.Field(".data.token", identity.Field(".data.token")))
		},
		"a CRD annotation": func(s scenario) {
			const pod = `{serviceAccountName: default, automountServiceAccountToken: true, containers: [{name: app, image: a}]}`
			s.up.Patch("crd/tenants.containment.example.com", `metadata: {annotations: {kcp-syncer.dev/pod-spec-paths: spec.other}}`)
			s.up.Apply(kind.object("one", `{pod: `+pod+`, other: `+pod+`}`))
			s.down().Await(kind.ref("one"), hasCredentials(".spec.other"), hasCredentials(".spec.pod"),
				harness.Field(".spec.pod.serviceAccountName", ""), harness.Field(".spec.pod.automountServiceAccountToken", "false"))
		},
		"external IPs": func(s scenario) {
			s.up.Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.1]}}`)
			s.up.AwaitWarning("service/web", "spec.externalIPs is not allowed")
			s.settle("later")
			s.down().ExpectAbsent("service/web")
		},
	})
}

func TestSecretsStayOutOfLogsEventsAndAnnotations(t *testing.T) {
	const value, refusedValue = "correct-horse-battery-staple", "tr0ub4dor-and-three"
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments", "-v=10")
	up := env.Place("shop")
	// Client-side apply repeats the values in an annotation of the original.
	up.Kubectl("apply", "--namespace=shop", "-f", env.File("secret.yaml", secretOf("key", value)))
	up.Apply(deploymentWith("web", `{containers: [{name: app, image: a, envFrom: [{secretRef: {name: key}}]}]}`))
	down := env.Mapped("shop")
	token := down.Credentials("deployment/web", podTemplate).SecretData("token")
	down.Await("secret/key")

	down.Apply(secretOf("taken", "the cluster's own"))
	up.Apply(secretOf("taken", refusedValue))
	up.Patch("secret/taken", `metadata: {labels: {kcp-syncer.dev/target: east}}`)
	up.AwaitWarning("secret/taken", "NameTaken")
	agent.AwaitLog(`"Decided"`)

	texts := map[string]string{"the log": agent.Log(), "the SyncTarget": env.Up.Get(eastTarget).String()}
	for name, side := range map[string]*harness.Side{"upstream": up, "the cluster": down} {
		texts["an Event of "+name] = fmt.Sprint(side.List("events"))
		for _, o := range append(side.List("deployments"), side.Get("ns/"+side.Namespace)) {
			texts[o.GetName()+" of "+name] = o.String()
		}
	}
	for _, secret := range down.List("secrets") {
		texts["an annotation of "+secret.GetName()] = fmt.Sprint(secret.GetAnnotations())
	}
	for what, secret := range map[string]string{
		"a Secret's value": value, "a refused value": refusedValue, "a Pod's token": token, "kcp's token": env.Up.Token, "the cluster's token": env.Down.Token,
	} {
		for where, text := range texts {
			if strings.Contains(text, secret) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(secret))) {
				t.Errorf("%s shows %s", where, what)
			}
		}
	}
}
