package e2e

import (
	"errors"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestUnregisterCleansNoWorkspaceThatIsServed(t *testing.T) {
	// Tests share the cluster, and this one asks it for all workspaces of a target.
	live := newRegistration(t, harness.New(t).WithTarget("asked"))
	gone := live.withEnv(live.WithNewWorkspace())
	flags := []string{"--resources=deployments", "--mirror=", "--serve-only=", "--show=", "--name-server=false"}
	live.install(flags...)
	agent := live.start()
	applyDeployments(live.Place("shop"), "web")
	down, origin := live.Mapped("shop"), live.Up.Get("synctarget/asked").Field(".status.origin")
	expectUntouched := awaitCopies(down, "deployment/web")
	gone.apply(gone.onInstalled("--add"))
	goneOrigin := gone.Up.Await("synctarget/asked", harness.Condition("Ready", "True")).Field(".status.origin")
	unregister := func(flags ...string) harness.Result {
		return live.Syncer(append([]string{"unregister", "asked", "--yes", "--to-kubeconfig", live.Down.Kubeconfig}, flags...)...)
	}

	harness.Includes(t, "the answer without an origin", unregister().Stderr, "say with --origin", origin, goneOrigin)
	harness.Includes(t, "the answer to a served origin", unregister("--origin", origin).Stderr, "still has the SyncTarget", "--from-kubeconfig")
	harness.Includes(t, "the answer to another workspace's origin", unregister("--origin", origin, "--from-kubeconfig", gone.Up.Kubeconfig).Stderr, "still has the SyncTarget")
	gone.Up.Delete("synctarget/asked")
	gone.Up.AwaitGone("clusterrolebinding/kcp-syncer-asked")
	harness.Eventually(t, "the other workspace is removed", func() error {
		if result := unregister("--origin", goneOrigin); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
	live.home.ExpectAbsent("secret/kcp-syncer-workspace-" + goneOrigin)
	live.home.Expect("deployment/kcp-syncer-asked")
	expectUntouched()

	t.Log("an agent that was started by hand has no credential in the cluster")
	agent.Stop()
	live.home.Delete("secret/kcp-syncer-workspace-" + origin)
	agent = live.StartAgent("--resources=deployments")
	live.AwaitIdle()
	harness.Includes(t, "the answer", unregister().Stderr, "still serves the origin "+origin, "nothing was deleted")
	down.Expect("deployment/web", harness.Field(".metadata.deletionTimestamp", ""))
	agent.Stop()
	harness.Includes(t, "the answer once it has stopped", unregister().Stdout, "Unregistered asked")
	live.Down.ExpectAbsent("ns/" + down.Namespace)
}
