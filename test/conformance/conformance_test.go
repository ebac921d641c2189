//go:build conformance

// Package conformance runs Kubernetes' own specs against a workspace, through the gateway and with real Pods.
package conformance

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

var (
	//go:embed workloads.txt
	workloads string
	//go:embed webhooks.txt
	webhooks string
)

// The build downloads, so it comes before TestMain enters the sandbox.
var built, errBuild = buildSuite()

// Two specs for Jobs ask for a privileged container, in which they only touch a file under /tmp.
func TestMain(m *testing.M) {
	harness.Main(m, lab.Options{Node: true, APIServerFlags: []string{"--allow-privileged"}})
}

// race starts the obstacle of a spec that can pass by luck. It never counts as passed.
const race = "A race:"

// spec has an obstacle if it cannot pass.
type spec struct{ name, obstacle string }

func listed(list string) (specs []spec) {
	for line := range strings.Lines(list) {
		switch text := strings.TrimSpace(line); line[0] {
		case '[':
			specs = append(specs, spec{name: text})
		case ' ':
			specs[len(specs)-1].obstacle = text
		}
	}
	return specs
}

var importOnce sync.Once

func TestWorkloads(t *testing.T) {
	env := harness.New(t)
	kubeconfig := prepare(t, env, "--show=nodes,persistentvolumes,storageclasses,ingressclasses,priorityclasses,runtimeclasses")
	// The agent is ready before it has shown the node, and a spec that finds none fails at once.
	env.Up.Await("node/"+lab.NodeName, harness.Condition("Ready", "True"), harness.Field(".spec.taints", ""))
	score(t, env, kubeconfig, workloads)
}

func TestWebhooks(t *testing.T) {
	env := harness.New(t)
	score(t, env, prepare(t, env), webhooks)
}

// prepare starts an agent that has the default settings but for its flags, and returns a kubeconfig for the gateway.
func prepare(t *testing.T, env *harness.Env, agentFlags ...string) string {
	importOnce.Do(func() { errBuild = cmp.Or(errBuild, built.importImages(env)) })
	if errBuild != nil {
		t.Fatal(errBuild)
	}
	gateway := env.StartWebhookGateway()
	env.StartAgent(gateway.AgentFlags(append(agentFlags,
		"--pod-security-level=privileged", "--workload-server="+gateway.URL(), "--workload-ca-file="+gateway.CertFile)...)...)
	env.Up.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: kube-system, labels: {kcp-syncer.dev/target: ""}}}`)
	env.Up.Patch("synctarget/"+env.Target, `spec: {default: true}`)
	return env.Connect(gateway.Through(env.Up.Access)).Kubeconfig
}

// score runs each spec of a list in one workspace.
func score(t *testing.T, env *harness.Env, kubeconfig, list string) {
	flags := []string{
		"--kubeconfig=" + kubeconfig, "--kubectl-path=" + env.Lab.Bin("kubectl"),
		"--disable-log-dump", "--dump-logs-on-failure=false",
		"--ginkgo.no-color", "--ginkgo.timeout=4m",
	}

	var ran, passed atomic.Int64
	t.Cleanup(func() { fmt.Printf("%s: %d of %d specs passed\n", t.Name(), passed.Load(), ran.Load()) })
	for _, s := range listed(list) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			ran.Add(1)
			run := env.Lab.Command(built.specs(), append([]string{"--ginkgo.focus=" + regexp.QuoteMeta(s.name) + "$"}, flags...)...)
			// Some specs name their images before the flags are read.
			run.Env = append(run.Environ(), "KUBE_TEST_REPO_LIST="+env.For(t).File("registries.yaml", registries))
			output, err := run.CombinedOutput()
			switch {
			case !strings.Contains(string(output), "Ran 1 of "):
				t.Errorf("the name is not that of one spec:\n%s", output)
			case err == nil && s.obstacle == "":
				passed.Add(1)
			case err == nil && !strings.HasPrefix(s.obstacle, race):
				t.Errorf("it passes: take its reason out of the list")
			case s.obstacle == "":
				t.Errorf("%v:\n%s", err, output)
			default:
				t.Logf("it does not count: %s", s.obstacle)
			}
		})
	}
}
