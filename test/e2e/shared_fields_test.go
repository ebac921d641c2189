package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// restartAt returns the patch that "kubectl rollout restart" sends.
func restartAt(time string) string {
	return `spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "` + time + `"}}}}`
}

func TestFieldsThatTheClusterMovesStayMoved(t *testing.T) {
	env, queued := harness.New(t), ownKind{"Batch", "shared.example.com"}
	queued.install(env.Down, openSchema)
	agent := env.StartAgent("--resources=deployments,jobs,pods", "--config="+env.File("syncer.yaml",
		`{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncerConfig, kinds: [{resource: `+queued.resource()+`, sharedFields: [spec.admitted]}]}`))
	up := env.Place("shop")
	up.Apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {suspend: true, parallelism: 4,
  template: {spec: {restartPolicy: Never, nodeSelector: {disk: ssd}, containers: [{name: app, image: a}]}}}}`)
	up.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: gated}, spec: {schedulingGates: [{name: quota}, {name: user}], containers: [{name: app, image: a}]}}`)
	up.Apply(queued.object("own", `{admitted: false, size: 1}`))
	up.Apply(deployment("web", "web:1"))
	up.Kubectl("rollout", "restart", "deployment/web")
	down := env.Mapped("shop")
	down.Await("deployment/web", harness.Contains(".spec.template.metadata.annotations", "restartedAt"))
	moves := map[string]string{
		"job/once":        `spec: {suspend: false, parallelism: 2, template: {spec: {nodeSelector: {flavour: spot}}}}`,
		"deployment/web":  restartAt("2030-01-01T00:00:00Z"),
		"pod/gated":       `spec: {schedulingGates: [{name: user}]}`,
		queued.ref("own"): `spec: {admitted: true}`,
	}
	moved := map[string]harness.Check{}
	for ref, patch := range moves {
		down.Await(ref)
		moved[ref] = harness.Field(".spec", down.Patch(ref, patch).Field(".spec"))
	}

	roundTrip(env, "shop", "later")
	agent.Restart()
	for ref, stays := range moved {
		down.Expect(ref, stays)
		up.Patch(ref, `metadata: {labels: {edited: "yes"}}`)
		down.Await(ref, harness.Field(".metadata.labels.edited", "yes"), stays)
	}

	up.Patch("deployment/web", `spec: {replicas: 2}`)
	down.Await("deployment/web", harness.Field(".spec.replicas", "2"), harness.Contains(".spec.template.metadata.annotations", "2030"))
	up.Patch("deployment/web", restartAt("2031-01-01T00:00:00Z"))
	down.Await("deployment/web", harness.Contains(".spec.template.metadata.annotations", "2031"))

	up.Patch("job/once", `spec: {parallelism: 6}`)
	down.Await("job/once", harness.Field(".spec.parallelism", "6"), harness.Field(".spec.suspend", "false"))
	up.Patch("job/once", `spec: {suspend: false, backoffLimit: 1}`)
	down.Await("job/once", harness.Field(".spec.backoffLimit", "1"))
	up.Patch("job/once", `spec: {suspend: true}`)
	down.Await("job/once", harness.Field(".spec.suspend", "true"))
	up.Patch("pod/gated", `spec: {schedulingGates: [{name: quota}]}`)
	down.Await("pod/gated", harness.Field(".spec.schedulingGates", ""))
	down.Patch(queued.ref("own"), `spec: {size: 2}`)
	down.Await(queued.ref("own"), harness.Field(".spec.size", "1"), harness.Field(".spec.admitted", "true"))
}
