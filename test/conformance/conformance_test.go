//go:build conformance

// Package conformance runs Kubernetes' own specs against a workspace, through the gateway and with real Pods.
package conformance

import (
	"flag"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// specCount is the number of specs in Kubernetes' file test/conformance/testdata/conformance.yaml.
const specCount = 424

var (
	chosen  = flag.String("specs", "", "run only the specs whose names match this regular expression, and cut none short")
	plain   = flag.Bool("plain", false, "run against the lab's plain cluster, and by default only the specs in failing.txt")
	sample  = flag.Bool("sample", false, "build only the packages apps, common and node, and do with one node and without network tools")
	atOnce  = flag.Int("at-once", 16, "how many specs run at the same time")
	results = flag.String("results", "../../dist/conformance", "the folder for each spec's output, in which a run replaces the folders specs and logs")
)

var (
	built    suite
	programs tools
)

func TestMain(m *testing.M) {
	flag.Parse()
	// The build downloads, so it comes before the sandbox.
	var err error
	if *sample {
		built, err = buildSuite("sample")
	} else if programs, err = findTools(); err == nil {
		built, err = buildSuite("")
	}
	if err != nil {
		log.Fatal(err)
	}
	// Two specs for Jobs ask for a privileged container, in which they only touch a file under /tmp.
	harness.Main(m, lab.Options{Node: true, SecondNode: !*sample, APIServerFlags: []string{"--allow-privileged"}})
}

func TestSpecs(t *testing.T) {
	env := harness.New(t)
	failures := listedFailures()
	names := chooseSpecs(t, failures)
	must(t, built.importImages(env, programs))
	r := runner{lab: env.Lab, suite: built, results: emptyFolder(t, "specs"), registries: env.File("registries.yaml", registries)}
	if *plain {
		r.kubeconfig = env.Down.Kubeconfig
		maps.DeleteFunc(failures, func(_ string, f *failure) bool { return !f.plainToo })
	} else {
		r.kubeconfig = install(t, env)
	}
	r.cutShort = func(name string) bool { return failures[name] != nil && *chosen == "" && !*plain }
	r.runAll(names, *atOnce)

	outcomes, err := r.readResults()
	must(t, err)
	passed := 0
	for _, name := range names {
		switch outcome, listed := outcomes[name], failures[name]; {
		case outcome.report == "":
			t.Errorf("%s\nIt did not run to its end.", name)
		case listed == nil && outcome.passed:
			passed++
		case listed == nil:
			t.Errorf("%s\n%.3000s", name, outcome.report)
		case outcome.passed && !strings.HasPrefix(listed.reason, raceMark):
			t.Errorf("%s\nIt passes, and failing.txt says that it fails.", name)
		}
	}
	t.Logf("%d of %d specs passed. Their output is in %s.", passed, len(names), r.results)
}

// chooseSpecs returns the names of those that are to run. It checks the list of failures against the build.
func chooseSpecs(t *testing.T, failures map[string]*failure) []string {
	names, err := built.names()
	must(t, err)
	if !*sample {
		harness.Equal(t, "the number of specs", len(names), specCount)
		for name, f := range failures {
			if !slices.Contains(names, name) || f.reason == "" {
				t.Errorf("failing.txt has no reason for this name, or no spec has the name: %s", name)
			}
		}
	}
	pattern, err := regexp.Compile(*chosen)
	must(t, err)
	onlyListed := *plain && *chosen == ""
	names = slices.DeleteFunc(names, func(name string) bool { return !pattern.MatchString(name) || onlyListed && failures[name] == nil })
	if len(names) == 0 {
		t.Fatalf("no spec's name matches %q", *chosen)
	}
	return names
}

// install makes the recommended set-up, and returns a kubeconfig for the gateway. The agent has the rights that register gives it.
func install(t *testing.T, env *harness.Env) string {
	defaults, gateway := config.Default(), env.StartWebhookGateway()
	// docs/internals/development.md explains each setting that is not the default.
	shown := append(defaults.Show, "nodes", "persistentvolumes", "csidrivers.storage.k8s.io", "csinodes.storage.k8s.io", "servicecidrs.networking.k8s.io")
	settings := gateway.AgentFlags("--workload-server="+gateway.URL(), "--workload-ca-file="+gateway.CertFile,
		"--pod-security-level=privileged", "--endpoint-ranges=1.0.0.0/8,2.0.0.0/8,4.0.0.0/6,10.0.0.0/14", "--show="+strings.Join(shown, ","),
		"--mirror="+strings.Join(defaults.Mirror, ","), "--serve-only="+strings.Join(defaults.ServeOnly, ","))

	home := env.Down.In(defaults.AgentNamespace)
	env.ImportAgentImage()
	env.InstallAllButAgent(home, append(settings, "--default", "--image="+harness.AgentImage, "--to-kubeconfig="+env.Down.Kubeconfig)...)
	agent := env.StartInstalledAgent(home, settings...)
	logs := emptyFolder(t, "logs")
	t.Cleanup(func() {
		must(t, os.WriteFile(filepath.Join(logs, "agent.log"), []byte(agent.Log()), 0o644))
		must(t, os.WriteFile(filepath.Join(logs, "gateway.log"), []byte(gateway.Log()), 0o644))
	})

	// Some specs take this namespace for granted.
	env.Up.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}`)
	home.Kubectl("wait", "deployment", "--all", "--for=condition=Available", "--timeout="+harness.Patience.String())
	// The agent is ready before it has shown the nodes, and a spec that finds none fails at once.
	for _, node := range env.Down.List("nodes") {
		env.Up.Await("node/"+node.GetName(), harness.Condition("Ready", "True"), harness.Field(".spec.taints", ""))
	}
	return env.Connect(gateway.Through(env.Up.Access)).Kubeconfig
}

// emptyFolder returns the absolute path of one within the folder for results.
func emptyFolder(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join(*results, name))
	must(t, err)
	must(t, os.RemoveAll(path))
	must(t, os.MkdirAll(path, 0o755))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
