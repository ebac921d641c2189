package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// narrowLane gives one ServiceAccount the least that flow control can, and refuses whatever is more.
const narrowLane = `
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: narrow-lane}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: narrow-lane}
spec:
  matchingPrecedence: 100
  priorityLevelConfiguration: {name: narrow-lane}
  rules:
  - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: default, name: throttled}}]
    resourceRules: [{verbs: [patch], apiGroups: [apps], resources: [deployments], namespaces: ["*"]}]
`

func TestDefaultsGiveWayToFlowControl(t *testing.T) {
	const count = 100
	env := harness.New(t)
	env.Down.Kubectl("create", "serviceaccount", "throttled")
	env.Down.Kubectl("create", "clusterrolebinding", "throttled", "--clusterrole=cluster-admin", "--serviceaccount=default:throttled")
	env.Down.Apply(narrowLane)
	env.Down.Await("flowschemas.flowcontrol.apiserver.k8s.io/narrow-lane", harness.Condition("Dangling", "False"))
	cluster := env.Record(env.Connect(lab.Access{URL: env.Down.URL, CA: env.Down.CA, Token: env.Down.Kubectl("create", "token", "throttled")}))
	agent := env.StartAgent("--resources=deployments", "--to-kubeconfig="+cluster.Kubeconfig)
	agent.Stop()
	up := env.Place("shop")
	for i := range count {
		up.Apply(deployment(fmt.Sprint("web-", i), "web:1"))
	}

	began := time.Now()
	agent.Start()
	down := env.Mapped("shop")
	for i := range count {
		down.Await(fmt.Sprint("deployment/web-", i), harness.Field(".metadata.generation", "1"))
	}
	writes, elapsed := cluster.Writes(), time.Since(began)

	refused, sent := 0, 0
	for _, write := range writes {
		if write.Status == http.StatusTooManyRequests {
			refused++
		} else if strings.Contains(write.URL.Path, "/deployments/") {
			sent++
		}
	}
	harness.Equal(t, "the number of applies that were let through", sent, count)
	// A worker that is refused waits for the second that the server asks for, and takes no other object.
	if most := config.Default().Workers * int(elapsed.Seconds()+2); refused == 0 || refused > most {
		t.Errorf("%d requests were refused in %s, want 1 to %d", refused, elapsed, most)
	}
}

func TestAgentsSplitWorkspacesUnderOneTargetName(t *testing.T) {
	first := harness.New(t)
	second := first.WithNewWorkspace()
	start := func(env *harness.Env, home string) *harness.Agent {
		env.Down.Kubectl("create", "namespace", home)
		// With no grace, an agent that took the other's copies for its orphans would delete them at once.
		return env.StartAgent("--resources=deployments", "--leader-elect", "--agent-namespace="+home, "--orphan-grace=0s")
	}
	one, other := start(first, "split-one"), start(second, "split-other")
	ours, theirs := prepareBacklog(first, "shop"), prepareBacklog(second, "shop")

	one.Stop()
	ours.pileUp()
	other.Restart()
	theirs.pileUp()
	theirs.awaitCleared()

	// The sweep of an orphan of its own shows that the other agent has swept.
	other.Stop()
	theirs.up.Patch("deployment/created", `{metadata: {finalizers: null}}`)
	theirs.up.Delete("deployment/created")
	other.Start()
	theirs.down.AwaitGone("deployment/created")
	ours.down.Expect("deployment/bystander", stillIs(ours.bystander))
	ours.down.Expect("deployment/edited", harness.Field(firstImage, "web:1"))
	ours.down.Expect("deployment/deleted")

	one.Start()
	ours.awaitCleared()
	theirs.down.Expect("deployment/bystander", stillIs(theirs.bystander))
}

func TestWorkspaceMovesToARunningAgentWithNoWrite(t *testing.T) {
	staying := harness.New(t)
	moving := staying.WithNewWorkspace()
	former := moving.StartAgent("--resources=deployments")
	b := prepareBacklog(moving, "shop")
	former.Stop()
	b.down.SetStatus("deployment/bystander", `{replicas: 3}`)

	folder, cluster := t.TempDir(), staying.Record(staying.Down)
	serve := func(env *harness.Env) {
		if err := os.Symlink(env.Up.Kubeconfig, filepath.Join(folder, env.Workspace.LogicalCluster)); err != nil {
			t.Fatal(err)
		}
	}
	serve(staying)
	staying.StartAgent("--resources=deployments", "--from-kubeconfig="+folder, "--to-kubeconfig="+cluster.Kubeconfig)
	cluster.Reset()
	serve(moving)
	b.up.Await("deployment/bystander", harness.Field(".status.replicas", "3"))

	if writes := cluster.Writes(); len(writes) > 0 {
		t.Errorf("the move took writes: %v", writes)
	}
	if !slices.ContainsFunc(cluster.Requests(), func(r harness.Request) bool { return strings.HasSuffix(r.URL.Path, "/deployments/bystander") }) {
		t.Error("the agent did not read the copy, so it had kept the content of another agent's")
	}
	b.pileUp()
	b.awaitCleared()
}
