package node

import (
	"errors"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestRunningPodTakesUpARenewedToken(t *testing.T) {
	const lifetime = 10 * time.Minute // the shortest that kcp grants
	env := harness.New(t)
	env.StartAgent("--resources=deployments", "--token-lifetime="+lifetime.String())
	s := openShop(t, env, "upstream")
	startClients(t, env, s)
	awaitClientsUseTheToken(t, s)
	first, before := s.token(), s.down.Get(s.pod)
	old := harness.ClaimsOf(t, first)
	harness.Equal(t, "the token's lifetime", time.Duration(old.Expiry-old.IssuedAt)*time.Second, lifetime)
	if testing.Short() {
		t.Skip("the renewal is five minutes away")
	}

	harness.EventuallyWithin(t, lifetime, "the Pod has a new token", func() error {
		if s.token() == first {
			return errors.New("it has the first")
		}
		return nil
	})
	if renewed := harness.ClaimsOf(t, s.token()); renewed.IssuedAt >= old.Expiry || renewed.Expiry <= old.Expiry {
		t.Errorf("the new token does not take over from the old:\nold %+v\nnew %+v", old, renewed)
	}
	harness.Equal(t, "the order", s.run("kubectl get configmap order -o jsonpath={.data.item}"), "tea")
	awaitClientsUseTheToken(t, s)

	const containerID = ".status.containerStatuses[0].containerID"
	s.down.Expect(s.pod, harness.Field(containerID, before.Field(containerID)))
	s.down.Expect("deployment/web", harness.Field(`.metadata.annotations.deployment\.kubernetes\.io/revision`, "1"))
}
