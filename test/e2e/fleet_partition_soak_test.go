//go:build soak

package e2e

import (
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/test/harness"
)

// This waits out the shortest failoverAfter that the schema allows.
func TestPartitionFencesBeforeTheFailover(t *testing.T) {
	const resources = "--resources=deployments,persistentvolumeclaims,jobs"
	f := newFleet(t)
	link := f.Link(f.Up)
	f.join(f.Env, resources, "--from-kubeconfig="+link.Kubeconfig)
	f.join(f.WithTarget("west"), resources)
	f.define("plain", "failoverAfter: 2m", "east", "west")
	f.define("fenced", "failoverAfter: 2m, fence: true", "east", "west")
	f.define("split", "mode: Split, failoverAfter: 2m, fence: true", "east", "west")
	f.define("never", "", "east", "west")
	for _, name := range []string{"plain", "fenced", "split", "never"} {
		f.use(name, name).Apply(deployment("web", "web:1"))
		f.Up.In(name).Kubectl("scale", "deployment/web", "--replicas=2")
	}
	f.use("data", "fenced").Apply(claimNamed("data") + "\n---\n" + deployment("web", "web:1"))
	f.Up.In("plain").Apply(jobAround("once", `containers: [{name: app, image: a}]`))
	east := func(namespace string) *harness.Side { return f.in("east", namespace) }
	job := east("plain").Await("job/once")
	east("data").Await("pvc/data")
	east("split").Await("deployment/web", harness.Field(".spec.replicas", "1"))
	f.AwaitIdle()
	copies := map[string]harness.Object{}
	for _, name := range []string{"plain", "never", "data"} {
		copies[name] = east(name).Await("deployment/web")
	}
	expectRunning := func(name string) {
		t.Helper()
		east(name).Expect("deployment/web", stillIs(copies[name]), harness.Field(".metadata.deletionTimestamp", ""))
	}

	link.Set(harness.Down)
	harness.EventuallyWithin(t, 2*time.Minute+harness.Patience, "the fenced workload fails over", func() error {
		_, err := f.in("west", "fenced").TryGet("deployment/web")
		return err
	})
	east("fenced").ExpectAbsent("deployment/web")
	f.in("west", "split").Await("deployment/web", harness.Field(".spec.replicas", "2"))
	east("split").ExpectAbsent("deployment/web")
	f.in("west", "plain").Await("deployment/web")
	f.Up.Expect("ns/plain", harness.Field(placedOn, "west;lost=east"))
	f.in("west", "plain").SetStatus("deployment/web", `{replicas: 2}`)
	f.Up.In("plain").Await("deployment/web", heldBy("east", "west"), harness.Field(".status.replicas", "2"))
	for name := range copies {
		expectRunning(name)
	}

	t.Log("the cluster returns to an order")
	link.Set(harness.Healthy)
	f.Up.In("plain").Await("deployment/web", heldBy("west"), harness.Field(".status.replicas", "2"))
	east("plain").ExpectAbsent("deployment/web")
	f.Up.Await("ns/fenced", harness.Field(placedOn, "west"))
	f.in("west", "split").Await("deployment/web", harness.Field(".spec.replicas", "1"))
	east("split").Await("deployment/web", harness.Field(".spec.replicas", "1"))
	east("fenced").ExpectAbsent("deployment/web")
	expectRunning("never")
	expectRunning("data")
	east("plain").Expect("job/once", stillIs(job), harness.Field(".metadata.deletionTimestamp", ""))
	finishJob(east("plain"), "once")
	f.Up.In("plain").Await("job/once", heldBy(), harness.Field(".status.succeeded", "1"))
	f.in("west", "plain").ExpectAbsent("job/once")
	f.Up.Await("ns/plain", harness.Field(placedOn, "west"))
}
