package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/test/harness"
)

// export makes or widens the export "kinds" in a workspace as on kcp 0.32, and returns what it says.
func export(t *testing.T, provider *harness.Env, flags ...string) string {
	t.Helper()
	return exportThrough(t, provider, kcpThatPatches(provider, ""), flags...)
}

func exportThrough(t *testing.T, provider *harness.Env, kubeconfig string, flags ...string) string {
	t.Helper()
	result := provider.Syncer(append([]string{
		"export", "kinds", "--from-kubeconfig", kubeconfig, "--to-kubeconfig", provider.Down.Kubeconfig, "--mirror=", "--serve-only=", "--show=",
	}, flags...)...)
	if result.Code != 0 {
		t.Fatalf("export %q failed: %s", flags, result.Stderr)
	}
	return result.Stdout
}

func exportOf(provider *harness.Env) string { return provider.Workspace.Path + ":kinds" }

func TestWorkspaceIsBornWithAnExport(t *testing.T) {
	provider := harness.New(t)
	const resources = "--resources=deployments,services,pods,resourcequotas"
	gateway := provider.StartWebhookGateway()
	export(t, provider, resources, "--webhook-url=https://"+gateway.WebhookAddress, "--webhook-ca-file="+gateway.CertFile)
	hook := provider.Up.Get("validatingwebhookconfiguration/kcp-syncer-export-kinds").Field(".webhooks[0].clientConfig")
	harness.Equal(t, "whether a second run changes anything", strings.Contains(export(t, provider, resources), "ed: "), false)
	provider.Up.Expect("validatingwebhookconfiguration/kcp-syncer-export-kinds", harness.Field(".webhooks[0].clientConfig", hook))

	env := provider.WithChild("tenant", exportOf(provider))
	env.Up.AwaitServed("deployments.apps", "services", "synctargets.kcp-syncer.dev", "placements.kcp-syncer.dev")
	env.StartAgent(gateway.AgentFlags(resources, "--mirror=pods")...)
	harness.Equal(t, "the workspace's CRDs", env.Up.Kubectl("get", "crds", "-o", "jsonpath={.items[*].metadata.name}"), "pods.core")
	awaitAdmission(env, "probe")

	runScenarios(t, env, map[string]func(scenario){
		"a workload runs": func(s scenario) {
			s.up.Kubectl("apply", "-f", s.env.File("web.yaml", deployment("web", "web:1")))
			s.down().Await("deployment/web")
			s.down().SetStatus("deployment/web", `{replicas: 1}`)
			s.up.Await("deployment/web", harness.Field(".status.replicas", "1"))
			s.env.Connect(gateway.Through(s.up.Access)).In(s.up.Namespace).Kubectl("set", "image", "deployment/web", "*=web:2")
			s.down().Await("deployment/web", harness.Field(firstImage, "web:2"))
			s.up.Delete("deployment/web")
			s.down().AwaitGone("deployment/web")
		},
		"the gateway finds the agent": func(s scenario) {
			harness.Includes(s.T, "the field", s.env.Connect(gateway.Through(s.up.Access)).Kubectl("explain", "service.spec.ports"), "The list of ports")
		},
		"an edit is judged": editIsJudged,
		"defaults are set":  func(s scenario) { awaitDefaults(s.T, s.env) },
		"pods keep their selectors": func(s scenario) {
			s.up.Apply(podWithSpec("once", "restartPolicy: Never, "+oneContainer))
			s.up.AwaitOutput("pod/once", "get", "pods", "--field-selector=spec.restartPolicy=Never", "-o", "name")
		},
		"a hook on a bound kind is told": func(s scenario) {
			s.env.Up.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: policy}, webhooks: [{
  name: policy.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1"},
  rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE]}]}]}`)
			s.env.Up.AwaitWarning("validatingwebhookconfiguration/policy", "policy.example.com is not called for deployments.apps")
			s.up.Apply(deployment("unchecked", "web:1"))
		},
		"a policy on a bound kind is refused": func(s scenario) { policyOnBoundKindIsRefused(s, gateway) },
		"a call needs the secret": func(s scenario) {
			url := provider.Up.For(s.T).Get("validatingwebhookconfiguration/kcp-syncer-export-kinds").Field(".webhooks[0].clientConfig.url")
			key := provider.Up.For(s.T).Get("apiexport/kinds").Field(`.metadata.annotations.extra\.apis\.kcp\.io/kcp-syncer-admission`)
			harness.Includes(s.T, "the answer to kcp", callAsExport(s, gateway, url), "65535")
			harness.Includes(s.T, "the answer to what an agent knows", callAsExport(s, gateway, url[:strings.LastIndex(url, "/")+1]+key), `"allowed":true`)
		},
	})
}

// callAsExport asks the gateway about a Service that the cluster would refuse.
func callAsExport(s scenario, gateway *harness.Gateway, url string) string {
	client, err := rest.HTTPClientFor(rest.AnonymousClientConfig(gateway.Through(s.up.Access).Config()))
	s.must(err)
	answer, err := client.Post(url, "application/json", strings.NewReader(fmt.Sprintf(`{"request": {"uid": "1", "namespace": %q,
  "resource": {"version": "v1", "resource": "services"}, "object": {"apiVersion": "v1", "kind": "Service", "spec": {"ports": [{"port": 99999}]},
  "metadata": {"name": "odd", "namespace": %[1]q, "annotations": {"kcp.io/cluster": %q}}}}}`, s.up.Namespace, s.env.Workspace.LogicalCluster)))
	s.must(err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	s.must(err)
	harness.Equal(s.T, "the status of "+string(body), answer.StatusCode, http.StatusOK)
	return string(body)
}

func TestExportChecksTypesWhereNoClusterIsAsked(t *testing.T) {
	const resources = "--resources=deployments,services"
	expectChecks := func(env *harness.Env) {
		env.Up.AwaitServed("deployments.apps", "services")
		for _, wrong := range []string{serviceWithSpec("odd", `ports: [{port: eighty}]`), deploymentWith("odd", `{containers: [{name: app, image: 1}]}`)} {
			env.Up.AwaitRefusal("must be ", "create", "--dry-run=server", "--validate=false", "-f", env.File("odd.yaml", wrong))
		}
	}
	provider := harness.New(t)
	exportThrough(t, provider, provider.Up.Kubeconfig, resources)
	expectChecks(provider.WithChild("tenant", exportOf(provider)))

	t.Log("the policy for guarded schemas, which kcp 0.26 applies only in the export's own workspace")
	provider = provider.WithNewWorkspace()
	export(t, provider, resources)
	harness.Includes(t, "the schemas", provider.Up.Kubectl("get", "apiresourceschemas", "-o", "name"), "kcp-syncer-guarded-")
	provider.Up.Apply(`{apiVersion: apis.kcp.io/v1alpha1, kind: APIBinding, metadata: {name: own}, spec: {reference: {export: {name: kinds}}}}`)
	expectChecks(provider)
}

func TestExportOnlyWidens(t *testing.T) {
	const group, resource = "exported.example.com", "parts.exported.example.com"
	provider := harness.New(t)
	run := func(field string, flags ...string) string {
		provider.Down.Apply(partsCRD(group, "v1", field))
		provider.Down.AwaitServed(resource)
		return export(t, provider, append([]string{"--resources=" + resource}, flags...)...)
	}
	harness.Includes(t, "a dry run", run("older", "--dry-run"), "Added: ", resource)
	harness.Equal(t, "what it has made", provider.Up.Kubectl("get", "apiresourceschemas,apiexports,workspacetypes", "-o", "name"), "")
	run("older")

	t.Log("register binds a workspace that is empty, and no other")
	r := newRegistration(t, provider.WithNewWorkspace())
	harness.Includes(t, "the answer to a wrong name", r.run("--export="+exportOf(provider)+"s").Stderr, "binding the export")
	r.Up.Kubectl("delete", "apibinding/kcp-syncer-kindss", "--ignore-not-found")
	for range 2 {
		r.register("--export=" + exportOf(provider))
	}
	harness.Equal(t, "its CRDs", r.Up.Kubectl("get", "crds", "-o", "name"), "")
	used := newRegistration(t, provider.WithNewWorkspace())
	used.register()
	harness.Includes(t, "the answer for one in use", used.run("--export="+exportOf(provider)).Stderr, "cannot move to an export")

	harness.Includes(t, "a newer cluster's run", run("newer"), "Widened: "+resource)
	harness.Equal(t, "whether the older one's changes anything", strings.Contains(run("older"), "ed: "), false)
	harness.Includes(t, "a run without it", export(t, provider, "--resources=", "--leave-out="+resource), resource+" stays")
	harness.Eventually(t, "the workspace takes both fields", func() error {
		return r.Up.TryApply(`{apiVersion: ` + group + `/v1, kind: Part, metadata: {name: one}, spec: {older: a, newer: b}}`)
	})
	r.Up.Expect(resource+"/one", harness.Field(".spec.older", "a"), harness.Field(".spec.newer", "b"))
}
