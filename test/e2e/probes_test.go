package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestProbesMetricsAndJSONLog(t *testing.T) {
	env := harness.New(t)
	link, port := env.Link(env.Up), newProbePort(t, env)
	link.Set(harness.Down)
	agent := env.LaunchAgent("--resources=deployments", "--from-kubeconfig="+link.Kubeconfig, port.flag(), "--log-format=json", "-v=2")

	agent.AwaitLog(`"level":"ERROR".*upstream`)
	port.await("/readyz", http.StatusServiceUnavailable, "cannot reach")
	port.await("/healthz", http.StatusOK)
	port.await("/metrics", http.StatusOK, `kcp_syncer_workspace_ready\{.*\} 0`)
	port.await("/debug/pprof/", http.StatusNotFound)

	link.Set(harness.Healthy)
	agent.AwaitReady()
	port.await("/readyz", http.StatusOK)
	up := env.Place("shop")
	up.Apply(deployment("web", "web:1"))
	up.Apply(deploymentWith("stuck", `{serviceAccountName: missing, containers: [{name: app, image: a}]}`))
	env.Mapped("shop").Await("deployment/web")
	env.Mapped("shop").SetStatus("deployment/web", `{replicas: 1}`)
	port.await("/metrics", http.StatusOK,
		`kcp_syncer_leader 1`,
		`kcp_syncer_workspace_ready\{.*\} 1`,
		`kcp_syncer_sync_duration_seconds_count\{direction="down",resource="deployments.apps"\} [1-9]`,
		`kcp_syncer_sync_duration_seconds_count\{direction="up",resource="deployments.apps"\} [1-9]`,
		`kcp_syncer_errors_total\{cause="WaitingForDependency"\} [1-9]`,
		`kcp_syncer_objects_failing\{.*\} 1`,
		`kcp_syncer_queue_depth\{.*\} 0`,
		`kcp_syncer_orphans_held\{.*\} 0`,
		`kcp_syncer_token_expiry_seconds\{.*\} 8\d{4}\b`)

	link.Set(harness.Down)
	port.await("/readyz", http.StatusServiceUnavailable)
	port.await("/healthz", http.StatusOK)

	agent.Stop()
	level := regexp.MustCompile(`^(DEBUG|INFO|ERROR)$`)
	for line := range strings.Lines(agent.Log()) {
		var entry struct{ Time, Level, Msg string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Time == "" || !level.MatchString(entry.Level) || entry.Msg == "" {
			t.Errorf("the line is not JSON with a time, a level and a message: %s", line)
		}
	}
}

func TestStandbyTakesOver(t *testing.T) {
	env := harness.New(t)
	env.Down.Kubectl("create", "namespace", "election")
	flags := []string{"--resources=deployments", "--leader-elect", "--agent-namespace=election", "--pprof"}
	firstPort, secondPort := newProbePort(t, env), newProbePort(t, env)
	first := env.StartAgent(append(flags, firstPort.flag())...)
	second := env.LaunchAgent(append(flags, secondPort.flag())...)
	up := env.Place("shop")
	syncs := func(image string) {
		up.Apply(deployment("web", image))
		env.Mapped("shop").Await("deployment/web", harness.Field(podTemplate+".containers[0].image", image))
	}
	secondPort.await("/readyz", http.StatusOK)
	secondPort.await("/debug/pprof/heap", http.StatusOK)
	syncs("web:1")
	secondPort.await("/metrics", http.StatusOK, "kcp_syncer_leader 0")
	harness.Equal(t, "the standby's terms", len(second.LogLines(`"Leading"`)), 0)

	first.Kill()
	syncs("web:2")
	secondPort.await("/metrics", http.StatusOK, "kcp_syncer_leader 1")

	first.Start()
	firstPort.await("/readyz", http.StatusOK)
	const lease = "leases.coordination.k8s.io/kcp-syncer-east"
	holder := env.Down.In("election").Get(lease).Field(".spec.holderIdentity")
	second.Stop()
	if env.Down.In("election").Get(lease).Field(".spec.holderIdentity") == holder {
		t.Error("the leader stopped without giving up the Lease")
	}
	syncs("web:3")
	firstPort.await("/metrics", http.StatusOK, "kcp_syncer_leader 1")
}

// probePort is where one agent listens.
type probePort struct {
	t       *testing.T
	address string
}

func newProbePort(t *testing.T, env *harness.Env) probePort {
	t.Helper()
	port, err := env.Lab.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return probePort{t: t, address: "127.0.0.1:" + port}
}

func (p probePort) flag() string { return "--listen=" + p.address }

// await waits for an answer with the status, whose body matches every pattern.
func (p probePort) await(path string, status int, patterns ...string) {
	p.t.Helper()
	client := http.Client{Timeout: harness.Patience}
	harness.Eventually(p.t, fmt.Sprintf("%s answers %d", path, status), func() error {
		answer, err := client.Get("http://" + p.address + path)
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		if err != nil {
			return err
		}
		if answer.StatusCode != status {
			return fmt.Errorf("it answers %s: %s", answer.Status, body)
		}
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).Match(body) {
				return fmt.Errorf("nothing matches %s in:\n%s", pattern, body)
			}
		}
		return nil
	})
}
