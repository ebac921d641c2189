package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const readyCondition = `.status.conditions[?(@.type=="Ready")]`

var isStopped = harness.Field(readyCondition+".reason", "Stopped")

func TestCleanStopShowsOnTheSyncTarget(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments")
	env.Place("shop")
	roundTrip(env, "shop", "web")

	agent.Stop()
	env.Up.Expect(eastTarget, harness.Condition("Ready", "False"), isStopped)
	harness.Includes(t, "the status", env.Syncer("status", "--from-kubeconfig", env.Up.Kubeconfig).Stdout, "east     Stopped", "no standby took over")
	harness.Equal(t, "not in sync", statusLists(t, env)["notInSync"], "web east AgentStopped")
	harness.Includes(t, "unregister's refusal", env.SyncerWithInput("y\n", "unregister", "east", "--from-kubeconfig", env.Up.Kubeconfig).Stderr, "no running agent")

	// Without an election, the old and the new agent of a rolling update overlap.
	agent.Start()
	agent.AwaitReady()
	successor := env.LaunchAgent("--resources=deployments")
	successor.AwaitLog(`"Syncing"`)
	agent.Stop()
	successor.AwaitReady()
}

func TestHandoverLeavesTheSyncTargetReady(t *testing.T) {
	env := harness.New(t)
	env.Down.Kubectl("create", "namespace", "handover")
	flags := []string{"--resources=deployments", "--leader-elect", "--agent-namespace=handover"}
	first := env.StartAgent(flags...)
	// The standby is slow to start: it gets no list of Deployments until the leader has exited.
	exited := make(chan struct{})
	second := env.LaunchAgent(append(flags, "--from-kubeconfig="+env.Intercept(env.Up, func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/deployments") {
			select {
			case <-exited:
			case <-r.Context().Done():
			}
		}
		return false
	}))...)
	second.AwaitLog(`"Standing by"`)
	since := env.Up.Get(eastTarget).Field(readyCondition + ".lastTransitionTime")

	first.Stop()
	close(exited)
	env.Place("shop").Apply(deploymentWith("stuck", `{serviceAccountName: missing, containers: [{name: app, image: a}]}`))
	env.Up.Await(eastTarget, harness.Field(".status.failures[*].name", "stuck"))
	env.Up.Expect(eastTarget, harness.Condition("Ready", "True"), harness.Field(readyCondition+".lastTransitionTime", since))

	// Scaling to zero stops both.
	third := env.LaunchAgent(flags...)
	third.AwaitLog(`"Standing by"`)
	if err := second.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	third.Stop()
	second.AwaitExit()
	env.Up.Expect(eastTarget, harness.Condition("Ready", "False"), isStopped)
}

func TestColumnsShowTheSwitchesAfterAnUpgrade(t *testing.T) {
	env := harness.New(t)
	env.WithProgram(lab.ReleasedSyncer).StartAgent("--resources=deployments").Stop()
	env.StartAgent("--resources=deployments")
	expectRow := func(want string) {
		harness.Eventually(t, "the columns to show "+want, func() error {
			return matchColumns(env.Up.Kubectl("get", "synctargets"), want)
		})
	}
	env.Up.Patch(eastTarget, `spec: {unschedulable: true, paused: true}`)
	expectRow("READY=True REASON=Paused UNSCHEDULABLE=true PAUSED=true DRAINING= DRAINED=")
	env.Up.Patch(eastTarget, `spec: {unschedulable: null, paused: null, draining: true}`)
	expectRow("READY=True UNSCHEDULABLE= PAUSED= DRAINING=true DRAINED=True")
}

// matchColumns compares the first row of a table with words of the form HEADING=VALUE.
func matchColumns(table, want string) error {
	headings, row, _ := strings.Cut(table, "\n")
	for word := range strings.FieldsSeq(want) {
		heading, value, _ := strings.Cut(word, "=")
		if at := strings.Index(headings, heading+" "); at < 0 || !strings.HasPrefix(row[at:], value+" ") {
			return fmt.Errorf("want %s in:\n%s", word, table)
		}
	}
	return nil
}
