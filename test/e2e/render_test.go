package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/harness"
)

const renderedSettings = `apiVersion: kcp-syncer.dev/v1alpha1
kind: SyncerConfig
syncTargetName: east
resources: [deployments, networkpolicies, configmaps]
workloadServer: https://kcp.test:6443
agentNamespace: rendering-agent
workspaceDefaults:
  namespaceLabels: {example.com/billing: shared}
  objects:
    - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: fence}, spec: {podSelector: {}, policyTypes: [Ingress]}}
`

func TestRenderPrintsTheAgentsCopies(t *testing.T) {
	env := harness.New(t)
	settings := "--config=" + env.File("syncer.yaml", renderedSettings)
	env.StartAgent(settings)
	up := env.Place("shop")
	down := env.Mapped("shop")
	origin := down.Get("namespace/" + down.Namespace).GetLabels()[api.LabelOrigin]

	server := startNameServer(env.Down.In("rendering-agent"))
	server.setReady("True")
	service := server.awaitService(env)

	up.Apply(deployment("web", "web:1"))
	up.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: prices}, data: {tea: "3"}}`)
	for name, rule := range map[string]string{"fence": "{}", "everyone": "{}", "block": "{from: [{ipBlock: {cidr: 0.0.0.0/0}}]}"} {
		up.Apply(fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: %s}, spec: {podSelector: {}, ingress: [%s]}}`, name, rule))
	}
	copies := []harness.Object{
		down.Await("namespace/" + down.Namespace),
		down.Await("deployment/web", uses(service)),
		down.Await("configmap/prices"),
		down.Await("networkpolicy/everyone"),
	}
	refusals := map[string]harness.Object{
		"block": up.AwaitWarning("networkpolicy/block", "ipBlock"),
		"fence": up.AwaitWarning("networkpolicy/fence", "operator"),
	}
	down.ExpectAbsent("networkpolicy/block")

	// The originals come from the server, with the UIDs and defaults that the agent saw.
	originals := up.Kubectl("get", "namespace/shop", "--output=yaml") + "\n---\n" +
		up.Kubectl("get", "deployments,configmaps,networkpolicies", "--output=yaml")
	result := env.SyncerWithInput(originals, "render", "--filename=-", "--output=json", settings,
		"--origin="+origin, "--from-cluster="+env.Workspace.LogicalCluster, "--name-server="+service.Field(".spec.clusterIP"))
	var rendered unstructured.UnstructuredList
	if err := rendered.UnmarshalJSON([]byte(result.Stdout)); err != nil || len(rendered.Items) != len(copies) {
		t.Fatalf("want %d copies, got the error %v and:\n%s%s", len(copies), err, result.Stdout, result.Stderr)
	}
	for _, copied := range copies {
		// The cluster adds its defaults. That the agent applied no more than this, the digests in its annotation show.
		if !slices.ContainsFunc(rendered.Items, func(u unstructured.Unstructured) bool {
			return u.GetAnnotations()[api.AnnotationApplied] != "" && equality.Semantic.DeepDerivative(u.Object, copied.Object)
		}) {
			t.Errorf("the agent made\n%s\nand render printed\n%s", copied, result.Stdout)
		}
	}
	harness.Equal(t, "the exit code", result.Code, 1)
	for name, event := range refusals {
		_, rest, refused := strings.Cut(result.Stderr, "NetworkPolicy "+name+": refused: ")
		if !refused {
			t.Errorf("render did not refuse %s:\n%s", name, result.Stderr)
		}
		reason, _, _ := strings.Cut(rest, "\n")
		harness.Includes(t, "the agent's warning on "+name, event.Field(".message"), reason)
	}
}
