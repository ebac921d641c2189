package node

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// No node has the operator's label, so these Pods stay pending. They count all the same, and cost the node nothing.
func TestOneQuotaHoldsThePodsThatControllersMake(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments", "--mirror=pods,replicasets", "--config="+env.File("syncer.yaml",
		`{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, workspaceDefaults: {quota: {requests.cpu: 5}, nodeSelector: {example.com/pool: none}}}`))
	run := func(namespace string, replicas int, cpu string) {
		env.Place(namespace).Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: a, resources: {requests: {cpu: %s}}}]}}}}`, replicas, cpu))
	}
	used := func(cpu string) harness.Check { return harness.Field(`.status.quota.used.requests\.cpu`, cpu) }

	run("small", 1, "500m")
	env.Up.In("small").Await("deployment/web", harness.Field(".status.replicas", "1"))
	run("large", 1, "4") // That is more than half of what is free.
	env.Up.In("large").Await("deployment/web", harness.Field(".status.replicas", "1"))
	env.Up.Await("synctarget/east", used("4500m"))

	run("small", 4, "500m")
	env.Up.In("small").Await("deployment/web", harness.Field(".status.replicas", "2"), harness.Contains(".status.conditions", "exceeded quota"))
	env.Up.Await("synctarget/east", used("5"))
	copies := env.Mapped("small").List("pods")
	harness.Equal(t, "the number of small Pods", len(copies), 2)
	harness.Equal(t, "a Pod's pool", copies[0].Field(`.spec.nodeSelector.example\.com/pool`), "none")
	harness.Equal(t, "its mirror's nodeSelector", env.Up.In("small").Await("pod/"+copies[0].GetName()).Field(".spec.nodeSelector"), "")
}
