package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestCheckpointsStayOutOfTheWay(t *testing.T) {
	const count, mostCheckpoints = 100, 5
	env := harness.New(t)
	var checkpoints atomic.Int32
	var refuseCheckpoints, refuseApplies atomic.Bool
	agent := env.StartAgent("--resources=deployments", "--to-kubeconfig="+env.Intercept(env.Down, func(w http.ResponseWriter, r *http.Request) bool {
		isCheckpoint := r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/leases/")
		if isCheckpoint {
			checkpoints.Add(1)
		}
		if isCheckpoint && refuseCheckpoints.Load() || refuseApplies.Load() && strings.HasSuffix(r.URL.Path, "/deployments/web") && r.URL.Query().Has("force") {
			w.WriteHeader(http.StatusInternalServerError)
			return true
		}
		return false
	}))
	up := env.Place("shop")
	roundTrip(env, "shop", "web")
	down := env.Mapped("shop")

	t.Log("a cold start shares its checkpoints")
	agent.Stop()
	for i := range count {
		up.Apply(deployment(fmt.Sprint("web-", i), "web:1"))
	}
	checkpoints.Store(0)
	agent.Start()
	for i := range count {
		down.Await(fmt.Sprint("deployment/web-", i))
	}
	env.AwaitIdle()
	if made := checkpoints.Load(); made == 0 || made > mostCheckpoints {
		t.Errorf("%d copies took %d checkpoints, want 1 to %d", count, made, mostCheckpoints)
	}

	t.Log("the edit of a spec does not wait for its checkpoint, which follows")
	refuseCheckpoints.Store(true)
	checkpoints.Store(0)
	up.Apply(deployment("web", "web:2"))
	down.Await("deployment/web", harness.Field(firstImage, "web:2"))
	harness.Eventually(t, "a checkpoint follows", func() error {
		if checkpoints.Load() == 0 {
			return errors.New("none has")
		}
		return nil
	})
	refuseCheckpoints.Store(false)

	t.Log("a copy that is ahead of its original causes one pause, even if it cannot be changed back")
	agent.Kill()
	down.Patch("deployment/web", `metadata: {annotations: {kcp-syncer.dev/upstream-generation: "9"}}`)
	refuseApplies.Store(true)
	agent.Start()
	env.Up.Await(eastTarget, harness.Contains(`.status.conditions[?(@.type=="Restored")].message`, "has had generation 9"))
	resumeAfterRestore(env)
	env.Up.Await(eastTarget, harness.Condition("Restored", ""))
	agent.Restart()
	refuseApplies.Store(false)
	down.Await("deployment/web", harness.Field(`.metadata.annotations.kcp-syncer\.dev/upstream-generation`, "2"))
	env.Up.Expect(eastTarget, harness.Field(".spec.paused", "false"))
}
