package node

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// editionServer is a workload whose Pods log and serve the value of their variable EDITION.
func editionServer(kind, name, placement string, replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s, labels: {kcp-syncer.dev/placement: %s}},
  spec: {replicas: %d, selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {terminationGracePeriodSeconds: 0, containers: [{name: app, image: %[5]q,
    env: [{name: EDITION, value: first}], command: [sh, -c, "echo $EDITION | tee /tmp/index.html; exec httpd -f -p 8080 -h /tmp"]}]}}}}`,
		kind, name, placement, replicas, lab.BusyboxImage)
}

func TestUndoAndTheLossOfOneOfTwoClusters(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartGateway()
	agents := map[string]*harness.Agent{}
	for _, target := range []*harness.Env{env, env.WithTarget("west")} {
		// Each cluster's Pods get another address for kcp, so that its revisions have other names, as in clusters that are apart.
		agents[target.Target] = target.StartAgent(gateway.AgentFlags("--resources=deployments,statefulsets,services",
			"--mirror=pods,replicasets,controllerrevisions", "--workload-server=https://"+target.Target+".invalid")...)
	}
	applyPlacement(env, "split", "mode: Split", "east", "west")
	applyPlacement(env, "each", "mode: Each")
	env.Up.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {kcp-syncer.dev/placement: split}}}`)
	user := env.Connect(gateway.Through(env.Up.Access)).In("shop")
	user.Apply(editionServer("Deployment", "web", "split", 2) + "\n---\n" + editionServer("StatefulSet", "db", "each", 1))
	user.Kubectl("expose", "deployment/web", "--port=8080")
	awaitRollout := func(workload string) {
		t.Helper()
		user.Kubectl("rollout", "status", workload, "--timeout="+harness.Patience.String())
	}
	undo := func(workload, want string) {
		t.Helper()
		user.Kubectl("rollout", "undo", workload)
		user.Expect(workload, harness.Field(".spec.template.spec.containers[0].env[*].value", want))
	}
	for _, workload := range []string{"deployment/web", "statefulset/db"} {
		awaitRollout(workload)
		user.Kubectl("set", "env", workload, "EDITION=second")
		awaitRollout(workload)
		undo(workload, "first")
		awaitRollout(workload)
	}
	user.Await("deployment/web", harness.Field(`.metadata.annotations.deployment\.kubernetes\.io/revision`, "3"))
	awaitPhases := func(want string) {
		t.Helper()
		harness.Eventually(t, "each cluster's Pod shows its phase", func() error {
			phases := map[string]string{}
			for _, pod := range user.List("pods", "app=web") {
				phases[pod.Field(".metadata.finalizers[0]")] += pod.Field(".status.phase") + "/" + pod.Field(`.status.conditions[?(@.type=="Ready")].status`)
			}
			if got := phases["kcp-syncer.dev/east"] + " " + phases["kcp-syncer.dev/west"]; got != want {
				return fmt.Errorf("they show %q", got)
			}
			return nil
		})
	}
	awaitPhases("Running/True Running/True")

	t.Log("the survivor answers, and its history counts")
	agents["east"].Stop()
	awaitPhases("Unknown/False Running/True")
	harness.Equal(t, "the log", user.Kubectl("logs", "deployment/web"), "first")
	harness.Equal(t, "the Service's answer", user.Kubectl("get", "--raw", "/api/v1/namespaces/shop/services/web:8080/proxy/"), "first")
	harness.Eventually(t, "the history is the survivor's", func() error {
		for _, revision := range user.List("replicasets") {
			holder, counts := revision.Field(".metadata.finalizers[0]"), revision.Field(".metadata.ownerReferences[0].controller") == "true"
			if counts != (holder == "kcp-syncer.dev/west") {
				return fmt.Errorf("whether %s of %s counts is %t", revision.GetName(), holder, counts)
			}
		}
		return nil
	})
	undo("deployment/web", "second")

	t.Log("the cluster that returns shows its Pods again")
	agents["east"].Start()
	awaitRollout("deployment/web")
	awaitPhases("Running/True Running/True")
}
