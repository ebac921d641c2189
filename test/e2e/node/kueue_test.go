//go:build operators

package node

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

var kueue, errKueueBuild = lab.BuildProject("kueue", "sigs.k8s.io/kueue")

// kubeSystem is what Kueue's manifests expect of any cluster.
const kubeSystem = `{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: extension-apiserver-authentication-reader, namespace: kube-system},
  rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [get, list, watch]}]}`

func installKueue(t *testing.T, env *harness.Env) {
	if errKueueBuild != nil {
		t.Fatal(errKueueBuild)
	}
	if err := env.Lab.Node.Import(kueue.Image("kueue", "/manager")); err != nil {
		t.Fatal(err)
	}
	manifest := regexp.MustCompile(`image: \S+/kueue:main`).ReplaceAllString(env.Up.Kubectl("kustomize", kueue.Config("kueue/default")), "image: "+kueue.ImageName("kueue"))
	manifest = strings.ReplaceAll(manifest, "imagePullPolicy: Always", "imagePullPolicy: Never") // The node has no registry.

	up := env.Up.In("")
	up.Apply(kubeSystem)
	up.Kubectl("apply", "--server-side", "-f", env.File("kueue.yaml", manifest))
	up = env.Place("kueue-system")
	logOnFailure(t, env.Mapped("kueue-system"), "deployment/kueue-controller-manager")
	up.Await("deployment/kueue-controller-manager", harness.Condition("Available", "True"))
}

// queues let the namespace batch run one of queuedJob at a time.
const queues = `{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: any}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: all}, spec: {namespaceSelector: {},
  resourceGroups: [{coveredResources: [memory], flavors: [{name: any, resources: [{name: memory, nominalQuota: 30Mi}]}]}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta1, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: all}}`

// queuedJob runs until it finds the file /tmp/leave.
func queuedJob(name string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, labels: {kueue.x-k8s.io/queue-name: main}}, spec: {template: {spec: {
  restartPolicy: Never, containers: [{name: app, image: %q, command: [sh, -c, "until test -e /tmp/leave; do sleep 1; done"], resources: {requests: {memory: 20Mi}}}]}}}}`,
		name, lab.BusyboxImage)
}

func TestKueueRunsOnKCP(t *testing.T) {
	env := harness.New(t)
	env.StartAgent(env.StartWebhookGateway().AgentFlags("--serve-only=" + strings.Join(append(config.Default().ServeOnly, "apiservices.apiregistration.k8s.io"), ","))...)
	installKueue(t, env)
	up := env.Place("batch")
	harness.Eventually(t, "Kueue takes its queues", func() error { return up.TryApply(queues) })

	up.Apply(queuedJob("first"))
	up.Await("job/first", harness.Field(".status.ready", "1"))
	up.Apply(queuedJob("second"))
	up.Await("localqueue/main", harness.Field(".status.pendingWorkloads", "1"), harness.Field(".status.admittedWorkloads", "1"))
	up.Await("job/second", harness.Condition("Suspended", "True"))

	down := env.Mapped("batch")
	for _, job := range []string{"job/first", "job/second"} {
		up.Await(job, harness.Field(".status.ready", "1"))
		// The container may end before the command has reported back.
		_, _ = down.TryKubectl("exec", job, "--", "touch", "/tmp/leave")
		up.Await(job, harness.Condition("Complete", "True"))
	}
	up.Await("localqueue/main", harness.Field(".status.pendingWorkloads", "0"), harness.Field(".status.admittedWorkloads", "0"))
}
