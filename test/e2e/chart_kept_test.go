package e2e

import (
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// narrowValues make the chart give a workspace its roles too.
const narrowValues = `{image: syncer, config: {resources: [deployments.apps], mirror: [], serveOnly: [], show: [], namespaces: [shop], existingNamespaces: true}}`

// helm runs one of the lab's releases of Helm in the agent's namespace.
func (r registration) helm(program string, args ...string) error {
	_, err := lab.Output(r.Lab.Command(r.Lab.Bin(program), append(args, "--namespace", r.home.Namespace, "--kubeconfig", r.Down.Kubeconfig)...))
	return err
}

func (r registration) mustHelm(program string, args ...string) {
	r.t.Helper()
	if err := r.helm(program, args...); err != nil {
		r.t.Fatal(err)
	}
}

func TestChartOfTheOldestReleaseUpgradesInPlace(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	values := "--values=" + r.File("values.yaml", `{image: syncer, config: {resources: [deployments.apps]}}`)
	r.mustHelm("helm", "install", "east", r.Lab.ChartOf(lab.ReleasedSyncer), "--create-namespace", values)
	r.withEnv(r.WithProgram(lab.ReleasedSyncer)).install("--add", "--resources=deployments")
	agent, service := r.home.Get("deployment/kcp-syncer-east"), r.home.List("services")[0]

	harness.Includes(t, "the upgrade", r.onInstalled("--upgrade", values).Stderr, "Changed the rights")
	r.mustHelm("helm", "upgrade", "east", agentChart, values)
	r.home.Expect("deployment/kcp-syncer-east", stillIs(agent))
	r.home.Expect("service/"+service.GetName(), stillIs(service))
	r.home.Expect("deployment/kcp-syncer-names-east")
	r.awaitInstalled("1 to serve")
}

func TestOnlyUnregisterRemovesAWorkspaceFromTheChart(t *testing.T) {
	t.Parallel()
	for helm, nameServer := range map[string]string{"helm": "--share-name-server=false", "helm4": "--share-name-server=true"} {
		t.Run(helm, func(t *testing.T) {
			r := newRegistration(t, harness.New(t))
			r.Place("shop")
			run := func(args ...string) { r.mustHelm(helm, args...) }
			values := "--values=" + r.File("values.yaml", narrowValues)
			registered := r.withEnv(r.WithProgram(lab.PreviousSyncer)).onInstalled(values, nameServer)
			harness.Includes(t, "what register says", registered.Stderr, "Registered east")
			workspace := "--values=" + r.File("workspace.yaml", registered.Stdout)
			run("install", "east", r.Lab.ChartOf(lab.PreviousSyncer), "--create-namespace", values, workspace)

			component := "app.kubernetes.io/component=" + r.home.List("secrets", "kcp-syncer.dev/credential")[0].GetName()
			parts := func() string {
				return r.Down.Kubectl("get", "secrets,services,configmaps,deployments,pdb,rolebindings,clusterroles,clusterrolebindings", "-A", "-l", component,
					`-o=jsonpath={range .items[*]}{.kind} {.metadata.uid}{"\n"}{end}`)
			}
			installed := parts()
			harness.Includes(t, "the workspace's objects", installed, "Secret ", "Service ", "\nRoleBinding ", "ClusterRole ", "ClusterRoleBinding ")
			harness.Equal(t, "whether it has a name server of its own", strings.Contains(installed, "Deployment "), helm == "helm")

			harness.Refused(t, "an upgrade that does not begin with register", r.helm(helm, "upgrade", "east", agentChart, values, workspace), "first run syncer register east --upgrade")

			t.Log("the first upgrade from the release lacks the workspace's values")
			harness.Includes(t, "a dry run", r.onInstalled("--upgrade", values, "--dry-run").Stderr, "would be marked as kept")
			harness.Includes(t, "the upgrade", r.onInstalled("--upgrade", values).Stderr, "Marked ")
			run("upgrade", "east", agentChart, values)
			harness.Equal(t, "the workspace's objects", parts(), installed)
			r.awaitInstalled("1 to serve")

			t.Log("the chart takes them back, and is uninstalled")
			run("upgrade", "east", agentChart, values, workspace)
			harness.Equal(t, "whether anything is marked again", strings.Contains(r.onInstalled("--upgrade", values).Stderr, "Marked "), false)
			run("uninstall", "east")
			harness.Equal(t, "the workspace's objects", parts(), installed)
			r.home.ExpectAbsent("deployment/kcp-syncer-east")
			for _, resource := range []string{"deployment", "serviceaccount", "role", "rolebinding"} {
				r.home.Expect(resource + "/kcp-syncer-names-east")
			}

			r.unregister()
			harness.Equal(t, "the workspace's objects after unregister", parts(), "")
			r.expectNothingInCluster()
		})
	}
}
