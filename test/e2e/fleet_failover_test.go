package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// The times of a failover are tested in internal/placement, and a whole partition behind the build tag soak.
func TestFailoverMovesOnlyWhatItMay(t *testing.T) {
	const resources = "--resources=deployments,persistentvolumeclaims,jobs"
	f := newFleet(t)
	link := f.Link(f.Up)
	eastAgent := f.join(f.Env, resources, "--from-kubeconfig="+link.Kubeconfig)
	f.join(f.WithTarget("west"), resources)
	f.Up.Apply(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncTarget, metadata: {name: stale}, spec: {}}`)

	f.allowShortFailover()
	f.define("plain", "failoverAfter: 1s", "east", "west")
	f.define("split", "mode: Split, failoverAfter: 1s", "east", "west")
	f.define("fenced", "failoverAfter: 1h, fence: true", "east", "west")
	for _, name := range []string{"plain", "split", "fenced"} {
		f.use(name, name).Apply(deployment("web", "web:1"))
		f.Up.In(name).Kubectl("scale", "deployment/web", "--replicas=2")
	}
	f.use("data", "plain").Apply(claimNamed("data") + "\n---\n" + deployment("web", "web:1"))
	f.Up.In("plain").Apply(jobAround("once", `containers: [{name: app, image: a}]`))
	plain, split, fenced, data := f.in("east", "plain"), f.in("east", "split"), f.in("east", "fenced"), f.in("east", "data")
	split.Await("deployment/web", harness.Field(".spec.replicas", "1"))
	plain.Await("deployment/web")
	fenced.Await("deployment/web")
	expectJob, expectData := awaitCopies(plain, "job/once"), awaitCopies(data, "pvc/data", "deployment/web")

	eastAgent.Stop()
	f.in("west", "split").Await("deployment/web", harness.Field(".spec.replicas", "2"))
	f.in("west", "plain").Await("deployment/web")
	f.Up.Expect("ns/plain", harness.Field(placedOn, "west;lost=east"))
	f.in("west", "plain").SetStatus("deployment/web", `{replicas: 2}`)
	f.Up.In("plain").Await("deployment/web", heldBy("east", "west"), harness.Field(".status.replicas", "2"))
	f.Up.In("data").AwaitWarning("deployment/web", "it does not fail over from the cluster east")

	t.Log("an agent that starts and cannot reach kcp fences")
	link.Set(harness.Down)
	eastAgent.Start()
	fenced.AwaitGone("deployment/web")
	plain.Expect("deployment/web", notBeingDeleted)

	t.Log("the cluster returns to an order")
	link.Set(harness.Healthy)
	f.Up.In("plain").Await("deployment/web", heldBy("west"), harness.Field(".status.replicas", "2"))
	plain.ExpectAbsent("deployment/web")
	fenced.Await("deployment/web")
	f.in("west", "split").Await("deployment/web", harness.Field(".spec.replicas", "1"))
	split.Await("deployment/web", harness.Field(".spec.replicas", "1"))
	expectData()
	expectJob()
	finishJob(plain, "once")
	f.Up.In("plain").Await("job/once", heldBy(), harness.Field(".status.succeeded", "1"))
	f.in("west", "plain").ExpectAbsent("job/once")
	f.Up.Await("ns/plain", harness.Field(placedOn, "west"))
}
