package e2e

import (
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// withBareWorkspace returns an Env whose workspace has a type that extends no other, and so no Namespace.
func withBareWorkspace(t *testing.T, env *harness.Env) *harness.Env {
	env.Up.Apply(`{apiVersion: tenancy.kcp.io/v1alpha1, kind: WorkspaceType, metadata: {name: bare}, spec: {}}`)
	harness.Eventually(t, "kcp takes a workspace of that type", func() error {
		return env.Up.TryApply(`{apiVersion: tenancy.kcp.io/v1alpha1, kind: Workspace, metadata: {name: bare}, spec: {type: {name: bare, path: "` + env.Workspace.Path + `"}}}`)
	})
	made := env.Up.Await("workspaces/bare", harness.Field(".status.phase", "Ready"))
	access, bare := env.Up.Access, *env
	access.URL += ":bare"
	bare.Up = env.Connect(access)
	bare.Workspace = &lab.Workspace{Endpoint: bare.Up.Endpoint, Path: env.Workspace.Path + ":bare", LogicalCluster: made.Field(".spec.cluster")}
	return &bare
}

func TestWorkspaceWithoutADefaultNamespaceSyncs(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	r.Env = withBareWorkspace(t, r.Env)
	harness.Equal(t, "the workspace's namespaces", len(r.Up.List("namespaces")), 0)
	r.install("--resources=deployments")
	agent := r.start()

	up := r.Place("shop")
	applyDeployments(up, "web")
	down := r.Mapped("shop")
	down.Credentials("deployment/web", podTemplate)
	down.SetStatus("deployment/web", `{replicas: 1}`)
	up.Await("deployment/web", harness.Field(".status.replicas", "1"))
	checked := r.Syncer(append([]string{"check"}, r.AgentFlags("--resources=deployments")...)...)
	harness.Includes(t, "the checks", checked.Stdout, "ok    identity: logical cluster "+r.Workspace.LogicalCluster, "ok    token")

	// It is the same workspace once somebody has made one.
	r.Up.Kubectl("create", "namespace", "default")
	applyDeployments(up, "later")
	down.Await("deployment/later")
	harness.Equal(t, "the sessions", len(agent.LogLines(`"Syncing"`)), 1)

	r.unregister()
	down.AwaitGone("deployment/web")
}

func TestPodsGetTheRootsThatTheAgentTrusts(t *testing.T) {
	env := harness.New(t)
	// For this agent, the lab's authority is a public one.
	roots := env.File("roots.pem", string(env.Down.CA)+string(env.Up.CA))
	agent := env.WithVariables("SSL_CERT_FILE=" + roots)
	agent.StartAgent("--resources=deployments", "--from-kubeconfig", env.Connect(lab.Access{URL: env.Up.URL, Token: env.Up.Token}).Kubeconfig)

	applyDeployments(env.Place("shop"), "web")
	credentials := env.Mapped("shop").Credentials("deployment/web", podTemplate)
	ca := credentials.SecretData("ca.crt")
	harness.Equal(t, "the roots", strings.Count(ca, "BEGIN CERTIFICATE"), strings.Count(string(env.Down.CA)+string(env.Up.CA), "BEGIN CERTIFICATE"))
	if err := (lab.Access{URL: env.KCP.URL, CA: []byte(ca), Token: credentials.SecretData("token")}).Probe("/api"); err != nil {
		t.Error(err)
	}
}

func TestPoliciesAllowAClusterDNSOfAnotherNameAndPort(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--config", env.File("config.yaml", `{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, resources: [networkpolicies],
  clusterDNS: {namespace: openshift-dns, podLabels: {dns.operator.openshift.io/daemonset-dns: default}, port: 5353}}`))
	up := env.Place("shop")
	for name, c := range map[string]struct{ egress, ports string }{
		"usual-port": {`{ports: [{port: 53}]}`, "53 53 5353 5353"},
		"its-port":   {`{ports: [{port: 5353}]}`, "53 53 5353 5353"},
		"its-pods":   {`{to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: openshift-dns}}}]}`, "53 53 5353 5353"},
		"no-dns":     {`{ports: [{port: 443}]}`, "443"},
	} {
		up.Apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: ` + name + `}, spec: {podSelector: {}, egress: [` + c.egress + `]}}`)
		copied := env.Mapped("shop").Await("networkpolicy/" + name)
		harness.Equal(t, "the last ports of "+name, copied.Field(".spec.egress[-1].ports[*].port"), c.ports)
		if name != "no-dns" {
			harness.Includes(t, "the peers of "+name, copied.Field(".spec.egress[-1].to"), `name":"openshift-dns"`, `daemonset-dns":"default"`)
		}
	}
}
