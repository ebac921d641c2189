//go:build conformance

// Package conformance runs Kubernetes' own specs against a workspace, through the gateway and with real Pods.
package conformance

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

//go:embed specs.txt
var list string

// The build downloads, so it comes before TestMain enters the sandbox.
var built, errBuild = buildSuite()

func TestMain(m *testing.M) { harness.Main(m, lab.Options{Node: true}) }

// spec has an obstacle if it cannot pass.
type spec struct{ name, obstacle string }

func listed() (specs []spec) {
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

func TestConformance(t *testing.T) {
	env := harness.New(t)
	if errBuild != nil {
		t.Fatal(errBuild)
	}
	if err := built.importImages(env.Lab.Node); err != nil {
		t.Fatal(err)
	}
	gateway := env.StartWebhookGateway()
	env.StartAgent(gateway.AgentFlags("--pod-security-level=privileged", "--workload-server="+gateway.URL(), "--workload-ca-file="+gateway.CertFile)...)
	env.Up.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: kube-system, labels: {kcp-syncer.dev/target: ""}}}`)
	env.Up.Patch("synctarget/"+env.Target, `spec: {default: true}`)
	flags := []string{
		"--kubeconfig=" + env.Connect(gateway.Through(env.Up.Access)).Kubeconfig, "--kubectl-path=" + env.Lab.Bin("kubectl"),
		"--kube-test-repo-list=" + env.File("registries.yaml", registries), "--disable-log-dump", "--dump-logs-on-failure=false",
		"--ginkgo.no-color", "--ginkgo.timeout=5m",
	}

	var ran, passed atomic.Int64
	t.Cleanup(func() { fmt.Printf("conformance: %d of %d specs passed\n", passed.Load(), ran.Load()) })
	for _, s := range listed() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			ran.Add(1)
			output, err := env.Lab.Command(built.specs(), append([]string{"--ginkgo.focus=" + regexp.QuoteMeta(s.name) + "$"}, flags...)...).CombinedOutput()
			switch {
			case !strings.Contains(string(output), "Ran 1 of "):
				t.Errorf("the name is not that of one spec:\n%s", output)
			case err == nil && s.obstacle == "":
				passed.Add(1)
			case err == nil:
				t.Errorf("it passes: take its reason out of specs.txt")
			case s.obstacle == "":
				t.Errorf("%v:\n%s", err, output)
			default:
				t.Logf("it fails, as listed: %s", s.obstacle)
			}
		})
	}
}
