package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// onInstalled runs register with no setting but where the agent is.
func (r registration) onInstalled(flags ...string) harness.Result {
	return r.Syncer(append([]string{
		"register", r.Target, "--from-kubeconfig", r.Up.Kubeconfig, "--to-kubeconfig", r.Down.Kubeconfig, "--agent-namespace", r.home.Namespace,
	}, flags...)...)
}

func (r registration) apply(result harness.Result) {
	r.t.Helper()
	if result.Code != 0 {
		r.t.Fatalf("register failed: %s", result.Stderr)
	}
	r.Down.In("").Kubectl("apply", "--server-side", "-f", r.File("manifests.yaml", result.Stdout))
}

func (r registration) check(flags ...string) harness.Result {
	return r.Syncer(append([]string{"check", "--sync-target-name", r.Target, "--to-kubeconfig", r.Down.Kubeconfig, "--agent-namespace", r.home.Namespace}, flags...)...)
}

func (r registration) awaitCheck(code int, parts ...string) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprintf("check ends with %d and says %q", code, parts), func() error {
		result := r.check()
		for _, part := range parts {
			if result.Code != code || !strings.Contains(result.Stdout, part) {
				return fmt.Errorf("it ends with %d:\n%s%s", result.Code, result.Stdout, result.Stderr)
			}
		}
		return nil
	})
}

// awaitInstalled waits until check misses nothing but the agent's Pods, which a cluster without nodes does not run.
func (r registration) awaitInstalled(parts ...string) {
	r.t.Helper()
	r.awaitCheck(1, append(parts, "no replica runs")...)
	harness.Eventually(r.t, "nothing else fails", func() error {
		if result := r.check(); strings.Count(result.Stdout, "FAIL") != 1 {
			return errors.New(result.Stdout)
		}
		return nil
	})
}

func (r registration) rightsUpstream() string {
	return r.Up.Get("clusterrole/kcp-syncer-east").Field(".rules")
}

func TestSettingsAreWrittenOnce(t *testing.T) {
	first := newRegistration(t, harness.New(t))
	second := first.withEnv(first.WithNewWorkspace())
	way, err := clientcmd.BuildConfigFromFlags("", first.Record(first.Up).Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	first.install("--resources=deployments", "--mirror=", "--serve-only=", "--show=", "--default",
		"--dns-passthrough=istio-system", "--agent-server", way.Host, "--agent-ca-file", first.File("ca.crt", string(way.CAData)))

	t.Log("another workspace gets the same settings and way to kcp")
	second.apply(second.onInstalled("--add"))
	harness.Equal(t, "whether it may sync Services", strings.Contains(second.rightsUpstream(), `"services"`), false)
	first.home.Expect("deployment/kcp-syncer-names-east", harness.Contains(podTemplate+".containers[0].args", "istio-system"))
	secrets, agentHost := first.home.List("secrets"), strings.Split(way.Host, "/clusters/")[0]
	harness.Equal(t, "the credentials", len(secrets), 2)
	for _, secret := range secrets {
		harness.Includes(t, "the credential", secret.SecretData("kubeconfig"), "server: "+agentHost+"/clusters/")
	}
	harness.Includes(t, "what other settings bring", second.onInstalled("--add", "--dry-run", "--resources=jobs").Stderr, "differ from the agent's")
	first.awaitInstalled("accepts system:serviceaccount:"+first.home.Namespace+":kcp-syncer-east", "2 to serve")

	t.Log("check shows what a new setting lacks")
	checked := first.check("--resources=deployments,services")
	harness.Equal(t, "the exit code", checked.Code, 1)
	harness.Equal(t, "the places that lack rights", strings.Count(checked.Stdout, "FAIL  permissions: the settings need rights that the agent lacks: run syncer register east --upgrade"), 3)

	t.Log("a dry run shows the change, and an upgrade makes it in both")
	before, credential := first.rightsUpstream(), first.credential()
	planned := first.onInstalled("--upgrade", "--resources=services", "--dry-run").Stderr
	harness.Equal(t, "the plans", strings.Count(planned, "+ services: create, get, list, patch, watch\n"), 2)
	harness.Includes(t, "the plan", planned, "- deployments.apps: get, list, patch, watch\n")
	harness.Equal(t, "the rights after a dry run", first.rightsUpstream(), before)
	upgraded := first.onInstalled("--upgrade", "--resources=deployments,services")
	harness.Equal(t, "whether a credential is printed", strings.Contains(upgraded.Stdout, "kind: Secret"), false)
	first.apply(upgraded)
	first.home.Expect("deployment/kcp-syncer-east", harness.Field(podTemplate+".containers[0].image", "syncer:test"))
	harness.Equal(t, "the token", first.credential().Token, credential.Token)
	first.Up.Expect(eastTarget, harness.Field(".spec.default", "true"))
	second.Up.Expect(eastTarget, harness.Field(".spec.default", ""))
	first.awaitInstalled("2 to sync")
	harness.Equal(t, "the workspaces that need nothing more", strings.Count(first.onInstalled("--upgrade").Stderr, "are up to date"), 2)

	agent := first.start()
	second.Up.AwaitServed("services")
	second.Place("shop").Kubectl("create", "service", "clusterip", "web", "--tcp=80")
	second.Mapped("shop").Await("service/web")
	expectNoRefusal(t, agent)
	agent.Stop()

	t.Log("a Secret in the cluster registers nothing, and its workspace holds up no other")
	second.Up.Delete(eastTarget)
	partly := first.onInstalled("--upgrade", "--resources=jobs")
	harness.Includes(t, "the warnings", partly.Stderr, second.Workspace.LogicalCluster, "has no SyncTarget east", "1 of 2 workspaces were passed over")
	harness.Includes(t, "the other workspace's rights", first.rightsUpstream(), `"jobs"`)
	second.Up.ExpectAbsent(eastTarget)
}

func TestCheckRunsNoProgramThatTheClusterNames(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	r.install("--resources=deployments")
	trace, secret := filepath.Join(t.TempDir(), "ran"), r.home.List("secrets")[0]
	plugIn := fmt.Sprintf("exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: touch, args: [%q]}", trace)
	r.home.Patch("secret/"+secret.GetName(), fmt.Sprintf("stringData: {kubeconfig: %q}", strings.Replace(secret.SecretData("kubeconfig"), "token: "+r.credential().Token, plugIn, 1)))

	harness.Includes(t, "the checks", r.check().Stdout, "Workspace "+secret.GetName(), "FAIL")
	_, err := os.Stat(trace)
	harness.Refused(t, "the program's file", err, "no such file")
}

func TestUpgradeTakesAReleasedInstallationAsItIs(t *testing.T) {
	t.Parallel()
	for _, release := range []string{lab.ReleasedSyncer, lab.PreviousSyncer} {
		t.Run(release, func(t *testing.T) {
			r := newRegistration(t, harness.New(t))
			settings := r.File("config.yaml", fmt.Sprintf(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, workers: 3,
  workspaces: [{kubeconfig: %q, origin: rebuilt0, maxNamespaces: 7}]}`, r.Up.Kubeconfig))
			r.withEnv(r.WithProgram(release)).install("--config", settings)
			agent, service := r.home.Get("deployment/kcp-syncer-east"), r.home.Get("service/kcp-syncer-dns-rebuilt0")
			r.awaitCheck(1, "FAIL  permissions: the settings need rights that the agent lacks: run syncer register east --upgrade", "origin rebuilt0")
			harness.Includes(t, "the answer to one more workspace", r.withEnv(r.WithNewWorkspace()).onInstalled("--add").Stderr, "first upgrade it")

			harness.Includes(t, "the answer without an image", r.onInstalled("--upgrade").Stderr, "set --image")
			r.apply(r.onInstalled("--upgrade", "--image=syncer:new"))
			r.home.Expect("configmap/kcp-syncer-east", harness.Contains(`.data.config\.yaml`, "workers: 3"), harness.Contains(`.data.config\.yaml`, "maxNamespaces: 7"))
			r.home.Expect("deployment/kcp-syncer-east", stillIs(agent))
			r.home.Expect("service/kcp-syncer-dns-rebuilt0", stillIs(service))
			for _, name := range []string{"deployment/kcp-syncer-east", "deployment/kcp-syncer-names-east"} {
				r.home.Expect(name, harness.Field(podTemplate+".containers[0].image", "syncer:new"), harness.Field(podTemplate+".securityContext.runAsUser", ""))
			}
			r.awaitInstalled("ok    permissions")
			harness.Includes(t, "a second upgrade", r.onInstalled("--upgrade").Stderr, "are up to date")
		})
	}
}

func TestUpgradeLosesNoChoice(t *testing.T) {
	first := newRegistration(t, harness.New(t))
	second, third := first.withEnv(first.WithNewWorkspace()), first.withEnv(first.WithNewWorkspace())
	first.install("--resources=deployments", "--gateway=https://old.example", "--workload-server=https://old.example", "--name-server=false", "--config", first.File("config.yaml",
		fmt.Sprintf(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, workspaces: [{kubeconfig: %q, origin: idle0000, maxNamespaces: 7}]}`, third.Up.Kubeconfig)))
	second.apply(second.onInstalled("--add"))
	first.home.Delete("secret/kcp-syncer-workspace-idle0000")

	upgraded := first.onInstalled("--upgrade", "--gateway=https://new.example").Stdout
	harness.Includes(t, "the manifests", upgraded, "maxNamespaces: 7", "workloadServer: https://new.example")
	harness.Equal(t, "whether they have a name server", strings.Contains(upgraded, "kcp-syncer-names-"), false)
}
