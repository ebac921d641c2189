package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// statusLists runs `syncer status -o json`, and returns each list of objects as "NAME TARGET REASON" items.
func statusLists(t *testing.T, env *harness.Env) map[string]string {
	t.Helper()
	result := env.Syncer("status", "--from-kubeconfig", env.Up.Kubeconfig, "-o", "json")
	var report map[string][]struct{ Name, Target, Reason string }
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v:\n%s%s", err, result.Stdout, result.Stderr)
	}
	lists := map[string]string{}
	for key, objects := range report {
		var items []string
		for _, o := range objects {
			items = append(items, strings.TrimSpace(o.Name+" "+o.Target+" "+o.Reason))
		}
		lists[key] = strings.Join(items, ", ")
	}
	return lists
}

func TestStatusCommandExplainsWhatDoesNotRun(t *testing.T) {
	env := harness.New(t)
	text := func() string { return env.Syncer("status", "--from-kubeconfig", env.Up.Kubeconfig).Stdout }
	harness.Includes(t, "the status of an empty workspace", text(), "has no cluster")

	agent := env.StartAgent("--resources=deployments")
	up := env.Place("shop")
	applyDeployments(up, "web")
	for name, target := range map[string]string{"kept": "", "lost": "west"} {
		env.Up.Apply(deployment(name, "web:1"))
		env.Up.Kubectl("label", "deployment/"+name, "kcp-syncer.dev/target="+target)
	}
	applyDeployments(env.Up, "idle")
	for _, name := range []string{"bad", "worse"} {
		up.Apply(deploymentWith(name, `{containers: [{name: Not_Valid, image: a}]}`))
		up.AwaitWarning("deployment/"+name, "RefusedByCluster")
	}
	env.Mapped("shop").Await("deployment/web")
	env.Up.Await(eastTarget, harness.Field(".status.failures[*].name", "bad worse"))

	lists := statusLists(t, env)
	harness.Equal(t, "not in sync", lists["notInSync"], "bad east RefusedByCluster, worse east RefusedByCluster")
	harness.Equal(t, "on an unknown target", lists["unknownTarget"], "lost west")
	harness.Equal(t, "placed nowhere", lists["unplaced"], "idle")
	harness.Equal(t, "kept upstream", lists["keptUpstream"], "kept")
	harness.Includes(t, "the status", text(), "east     Ready", "shop/deployments.apps/bad", "Not_Valid", "default/deployments.apps/idle")

	// What an agent leaves behind that died long ago, with more failures than it could list.
	agent.Kill()
	env.Up.Patch(eastTarget, fmt.Sprintf(`{"status": {"lastHeartbeatTime": "2020-01-01T00:00:00Z", "failures": [%s]}}`,
		`{"resource": "deployments.apps", "namespace": "shop", "name": "bad", "reason": "Listed", "message": "a\u001b[2Jb\nc\u202ed"}`), "status")
	harness.Equal(t, "not in sync on a stale cluster", statusLists(t, env)["notInSync"],
		"bad east Listed, web east StaleHeartbeat, worse east RefusedByCluster")
	harness.Includes(t, "the status of a stale cluster", text(), "east     Stale", "a [2Jb c d", "(from an Event)")
}
