package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kcp-syncer/syncer/test/harness"
)

const auditServiceAccounts = `apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"]}]`

func TestNarrowedAgentReadsNothingClusterWide(t *testing.T) {
	env := harness.New(t)
	auditLog := env.File("audit.log", "")
	env = env.WithNewCluster("--audit-policy-file="+env.File("policy.yaml", auditServiceAccounts), "--audit-log-path="+auditLog)
	r := newRegistration(t, env)
	shop, stall, dropped := env.Place("shop"), env.Place("stall"), env.Place("dropped")

	recorder := env.Record(env.Up)
	proxy, err := clientcmd.BuildConfigFromFlags("", recorder.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	flags := []string{
		"--resources=deployments", "--existing-namespaces", "--to-kubeconfig", env.Down.Kubeconfig,
		"--agent-server", proxy.Host, "--agent-ca-file", env.File("ca.crt", string(proxy.CAData)),
	}
	r.register(append(flags, "--namespaces=shop,stall,dropped")...)
	dropped.Expect("rolebinding/kcp-syncer-east")
	r.install(append(flags, "--namespaces=shop,stall")...)
	dropped.ExpectAbsent("rolebinding/kcp-syncer-east")
	env.Mapped("shop").Expect("serviceaccount/default", harness.Field(".automountServiceAccountToken", "false"))

	agent := r.start()
	for _, up := range []*harness.Side{shop, stall} {
		applyDeployments(up, "web")
		env.Mapped(up.Namespace).Credentials("deployment/web", ".spec.template.spec")
	}
	env.Mapped("shop").SetStatus("deployment/web", `{replicas: 1}`)
	shop.Await("deployment/web", harness.Field(".status.replicas", "1"))
	expectNoRefusal(t, agent)

	// The deletion takes the agent's RoleBinding with it.
	env.Up.Delete("ns/stall")
	env.Up.AwaitGone("ns/stall")
	env.Mapped("stall").ExpectAbsent("deployment/web")

	expectNarrowRequests(t, recorder.Requests())
	expectNarrowAudit(t, auditLog)
	r.unregister()
	r.expectNothingUpstream()
	r.expectNothingInCluster()
	env.Mapped("shop").ExpectAbsent("rolebinding/kcp-syncer-east")
}

func expectNarrowRequests(t *testing.T, requests []harness.Request) {
	t.Helper()
	collections := 0
	for _, request := range requests {
		// After clusters/NAME and api/v1 or apis/GROUP/VERSION, a resource alone is a workspace-wide collection.
		parts := strings.Split(strings.Replace(request.URL.Path, "/api/", "/apis/core/", 1), "/")[1:]
		if request.Method != http.MethodGet || len(parts) != 6 || parts[2] != "apis" {
			continue
		}
		collections++
		if !strings.HasPrefix(request.URL.Query().Get("fieldSelector"), "metadata.name=") {
			t.Errorf("upstream got the workspace-wide request %s", request)
		}
	}
	harness.Equal(t, "whether upstream got watches by name", collections > 0, true)
}

func expectNarrowAudit(t *testing.T, file string) {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	reads := 0
	for line := range strings.Lines(string(content)) {
		var event struct {
			Verb, RequestURI string
			ObjectRef        struct{ Namespace, Name string }
		}
		// The last line may be half written.
		if json.Unmarshal([]byte(line), &event) != nil || event.Verb != "list" && event.Verb != "watch" {
			continue
		}
		reads++
		if event.ObjectRef.Namespace == "" && event.ObjectRef.Name == "" {
			t.Errorf("the cluster got the cluster-wide %s %s", event.Verb, event.RequestURI)
		}
	}
	harness.Equal(t, "whether the audit log has lists or watches", reads > 0, true)
}
