//go:build soak

package node

import (
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/test/harness"
)

// This takes over 30 minutes, so it needs a longer -timeout than the default.
func TestPodWorksThroughThreeTokenLifetimesAndAnOutage(t *testing.T) {
	const (
		lifetime = 10 * time.Minute // the shortest that kcp grants
		// With --request-timeout, kubectl would pass the in-cluster configuration over.
		request = "timeout 60 kubectl get configmap order -o jsonpath={.data.item}"
	)
	env := harness.New(t).WithNewKCP()
	agent := env.StartAgent("--resources=deployments", "--token-lifetime="+lifetime.String())
	s := openShop(t, env, "upstream")
	before, issued := s.down.Get(s.pod), time.Unix(harness.ClaimsOf(t, s.token()).IssuedAt, 0)

	ticks := time.NewTicker(5 * time.Second)
	defer ticks.Stop()
	repeatUntil := func(age time.Duration, step func()) {
		for ; time.Since(issued) < age; <-ticks.C {
			step()
		}
	}
	work := func() { harness.Equal(t, "the order", s.run(request), "tea") }
	const containerID = ".status.containerStatuses[0].containerID"
	keepRunning := func() {
		s.down.Expect(s.pod, harness.Field(containerID, before.Field(containerID)), harness.Condition("Ready", "True"))
	}

	// The outage covers all of the time in which the first renewal may fall due.
	const outageBegins = lifetime * 3 / 10
	repeatUntil(outageBegins, work)
	env.KCP.Server.Stop()
	_, err := s.down.TryKubectl("exec", s.pod, "--", "sh", "-c", request)
	harness.Refused(t, "a request while kcp is down", err, "refused")
	repeatUntil(outageBegins+lifetime/3, keepRunning)
	if err := env.KCP.Server.Start(); err != nil {
		t.Fatal(err)
	}
	s.up.Await("configmap/order")
	repeatUntil(3*lifetime, work)

	keepRunning()
	s.down.Expect("deployment/web", harness.Field(`.metadata.annotations.deployment\.kubernetes\.io/revision`, "1"))
	harness.Equal(t, "whether the agent runs", agent.Running(), true)
}
