package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// kcpThatPatches returns a kubeconfig through which kcp seems to have a patch strategy for the lists of CRDs. That of
// kcp 0.26 is "merge", and kcp 0.32 has none.
func kcpThatPatches(env *harness.Env, strategy string) string {
	return env.Intercept(env.Up, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/openapi/v3/apis/apis.kcp.io/v1alpha1") {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"components": {"schemas": {"io.kcp.A": {"x-kubernetes-list-map-keys": ["name"], "x-kubernetes-patch-strategy": %q}}}}`, strategy)
		return true
	})
}

func TestSchemaWithListsIsGuardedOnceKCPCannotMerge(t *testing.T) {
	const resources, containers = "--resources=deployments", podTemplate + ".containers"
	env := harness.New(t)
	merging := "--from-kubeconfig=" + kcpThatPatches(env, "merge")
	old := env.WithProgram(lab.PreviousSyncer).StartAgent(resources, merging)
	up := env.Place("shop")
	web := deploymentWith("web", `{containers: [{name: app, image: "a:1", ports: [{containerPort: 80}]}, {name: side, image: "s:1"}], volumes: [{name: v, emptyDir: {}}]}`)
	up.Apply(web)
	down := env.Mapped("shop")
	expectUntouched := awaitCopies(down, "deployment/web")
	old.Stop()

	t.Log("an upgrade of the agent leaves the lists in the schema")
	agent := env.StartAgent(resources, merging)
	env.AwaitIdle()
	agent.Stop()
	env.Up.Expect("crd/deployments.apps", harness.Contains(".spec.versions[0].schema", "x-kubernetes-list-map-keys"))
	env.Up.ExpectAbsent("validatingadmissionpolicybinding/kcp-syncer-types-deployments.apps")

	t.Log("an upgrade of kcp has the lists taken out of the schema, and changes no object")
	env.StartAgent(resources, "--from-kubeconfig="+kcpThatPatches(env, ""))
	env.Up.Await("validatingadmissionpolicybinding/kcp-syncer-types-deployments.apps")
	up.AwaitRefusal("unable to find api field", "set", "image", "deployment/web", "app=a:2", "--dry-run=server")
	up.Expect("deployment/web", harness.Field(containers+"[*].image", "a:1 s:1"), harness.Field(containers+"[0].ports[0].protocol", "TCP"))
	env.AwaitIdle()
	expectUntouched()
	up.Apply(web) // Only this makes its field manager the owner of each whole list.
	up.Apply(deploymentWith("web", `{containers: [{name: side, image: "s:2"}]}`))
	down.Await("deployment/web", harness.Field(containers+"[*].image", "s:2"))
	up.Expect("deployment/web", harness.Field(podTemplate+".volumes", ""))
}
