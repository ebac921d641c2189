package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const (
	serverTemplate = `selector: {matchLabels: {app: x}},
  template: {metadata: {labels: {app: x}}, spec: {containers: [{name: app, image: "app:1"}]}}`
	batchTemplate = `template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}`
)

// defaultResources has a small object of each resource that the agent syncs by default.
var defaultResources = []struct {
	resource, apiVersion, kind, spec string
	// podSpec is the path of its PodSpec, if it has one.
	podSpec string
	// status is written in the cluster, and shows is what it must become upstream.
	status string
	shows  harness.Check
}{
	{
		resource: "deployments.apps", apiVersion: "apps/v1", kind: "Deployment", spec: serverTemplate, podSpec: podTemplate,
		status: `{replicas: 1}`, shows: harness.Field(".status.replicas", "1"),
	},
	{
		resource: "statefulsets.apps", apiVersion: "apps/v1", kind: "StatefulSet", spec: serverTemplate, podSpec: podTemplate,
		status: `{replicas: 1}`, shows: harness.Field(".status.replicas", "1"),
	},
	{
		resource: "daemonsets.apps", apiVersion: "apps/v1", kind: "DaemonSet", spec: serverTemplate, podSpec: podTemplate,
		status: `{numberReady: 2}`, shows: harness.Field(".status.numberReady", "2"),
	},
	{
		resource: "replicasets.apps", apiVersion: "apps/v1", kind: "ReplicaSet", spec: serverTemplate, podSpec: podTemplate,
		status: `{replicas: 1}`, shows: harness.Field(".status.replicas", "1"),
	},
	{
		resource: "jobs.batch", apiVersion: "batch/v1", kind: "Job", spec: batchTemplate, podSpec: podTemplate,
		status: `{active: 1}`, shows: harness.Field(".status.active", "1"),
	},
	{
		resource: "cronjobs.batch", apiVersion: "batch/v1", kind: "CronJob",
		spec: `schedule: "@daily", jobTemplate: {spec: {` + batchTemplate + `}}`, podSpec: ".spec.jobTemplate" + podTemplate,
		status: `{lastScheduleTime: "2025-01-01T00:00:00Z"}`, shows: harness.Field(".status.lastScheduleTime", "2025-01-01T00:00:00Z"),
	},
	{
		resource: "pods", apiVersion: "v1", kind: "Pod", spec: `containers: [{name: app, image: "app:1"}]`, podSpec: ".spec",
		status: `{phase: Running}`, shows: harness.Field(".status.phase", "Running"),
	},
	{
		resource: "services", apiVersion: "v1", kind: "Service", spec: `type: LoadBalancer, ports: [{port: 80}]`,
		status: `{loadBalancer: {ingress: [{hostname: lb.example}]}}`, shows: harness.Contains(".status.loadBalancer", "lb.example"),
	},
	{
		resource: "ingresses.networking.k8s.io", apiVersion: "networking.k8s.io/v1", kind: "Ingress",
		spec:   `rules: [{host: resources.example}]`,
		status: `{loadBalancer: {ingress: [{hostname: lb.example}]}}`, shows: harness.Contains(".status.loadBalancer", "lb.example"),
	},
	{
		resource: "networkpolicies.networking.k8s.io", apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy",
		spec: `podSelector: {}, policyTypes: [Ingress]`,
	},
	{
		resource: "persistentvolumeclaims", apiVersion: "v1", kind: "PersistentVolumeClaim",
		spec:   `accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}`,
		status: `{conditions: [{type: Resizing, status: "True"}]}`, shows: harness.Condition("Resizing", "True"),
	},
	{
		resource: "horizontalpodautoscalers.autoscaling", apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler",
		spec:   `maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: other}`,
		status: `{desiredReplicas: 2}`, shows: harness.Field(".status.desiredReplicas", "2"),
	},
	{
		resource: "poddisruptionbudgets.policy", apiVersion: "policy/v1", kind: "PodDisruptionBudget",
		spec:   `minAvailable: 50%, selector: {matchLabels: {app: x}}`,
		status: `{expectedPods: 2}`, shows: harness.Field(".status.expectedPods", "2"),
	},
}

func testEveryResource(t *testing.T, env *harness.Env) {
	env.Place("life")
	for _, r := range defaultResources {
		t.Run(r.resource, func(t *testing.T) {
			env, name := env.For(t), strings.ToLower(r.kind)
			up, ref := env.Up.In("life"), r.resource+"/"+name

			up.Apply(fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s, labels: {stage: one, extra: "yes"}}, spec: {%s}}`,
				r.apiVersion, r.kind, name, r.spec))
			down := env.Mapped("life")
			down.Await(ref, harness.Field(".metadata.labels.stage", "one"), harness.Field(".metadata.labels.extra", "yes"))
			up.Expect(ref, harness.Contains(".metadata.finalizers", "kcp-syncer.dev/east"))
			if r.podSpec != "" {
				harness.Equal(t, "the mounted namespace", down.Credentials(ref, r.podSpec).SecretData("namespace"), "life")
			}

			up.Patch(ref, `{metadata: {labels: {stage: two, extra: null}}}`)
			down.Await(ref, harness.Field(".metadata.labels.stage", "two"), harness.Field(".metadata.labels.extra", ""))

			if r.status != "" {
				down.SetStatus(ref, r.status)
				up.Await(ref, r.shows)
			}

			up.Delete(ref)
			up.AwaitGone(ref)
			down.AwaitGone(ref)
		})
	}
}
