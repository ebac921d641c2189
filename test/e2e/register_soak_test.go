//go:build soak

package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestKCPThatLooksNoTokenUp(t *testing.T) {
	shared := harness.New(t).WithNewKCP("--service-account-lookup=false")
	begin := func(t *testing.T) registration {
		r := newRegistration(t, shared.For(t).WithNewWorkspace())
		r.Place("shop")
		r.Place("stall")
		return r
	}
	narrowTo := func(namespaces string) []string {
		return []string{"--resources=deployments", "--mirror=", "--serve-only=", "--to-kubeconfig", shared.Down.Kubeconfig, "--namespaces=" + namespaces}
	}

	t.Run("a credential stays dead when its name is registered again", func(t *testing.T) {
		r := begin(t)
		r.install()
		old := r.credential()
		r.awaitWorking(old)
		r.unregister()
		r.install()
		r.expectDead(old)
		account := "kcp-syncer-east-" + string(r.Up.Get(eastTarget).GetUID())
		harness.Equal(t, "the account", r.accountOf(r.credential()), account)
		harness.Includes(t, "a dry run's plan", r.run("--dry-run").Stderr, "ServiceAccount kcp-syncer/"+account+"\n")
		r.checkAsAgent("--credentials-dir", t.TempDir())
	})

	t.Run("the release's account keeps its name for as long as its SyncTarget lasts", func(t *testing.T) {
		r := begin(t)
		r.withEnv(r.WithTarget("west")).register() // It keeps the namespace of accounts.
		r.withEnv(r.WithProgram(lab.ReleasedSyncer)).install()
		old := r.credential()
		harness.Includes(t, "a dry run's plan", r.run("--dry-run").Stderr, "ServiceAccount kcp-syncer/kcp-syncer-east\n")
		r.install()
		harness.Equal(t, "the account", r.accountOf(r.credential()), "kcp-syncer-east")
		r.awaitWorking(old)

		r.unregister()
		r.install()
		r.expectDead(old)
		// expectDead has made an account of the old name, which is not this SyncTarget's.
		r.install()
		r.expectDead(old)
	})

	t.Run("bindings that outlast a SyncTarget deleted by hand give nothing back", func(t *testing.T) {
		r := begin(t)
		r.withEnv(r.WithTarget("west")).register()
		r.install(narrowTo("shop,stall")...)
		old, agent := r.credential(), r.start()
		for _, namespace := range []string{"shop", "stall"} {
			applyDeployments(r.Up.In(namespace), "web")
			r.Up.In(namespace).Await("rolebinding/kcp-syncer-east", harness.Field(".metadata.finalizers[*]", "kcp-syncer.dev/east"))
		}
		agent.Kill()
		r.Up.Delete(eastTarget)
		r.Up.AwaitGone("clusterrole/kcp-syncer-east:namespaced")
		r.Up.Apply(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: SyncTarget, metadata: {name: east}}`)
		r.install(narrowTo("shop")...)
		r.expectDead(old)
	})

	t.Run("a SyncTarget that is being deleted gets no credential", func(t *testing.T) {
		r := begin(t)
		r.register()
		r.Up.Patch(eastTarget, `metadata: {finalizers: [example.com/hold]}`)
		r.Up.Delete(eastTarget)
		result := r.run()
		harness.Equal(t, "the manifests", result.Stdout, "")
		harness.Includes(t, "the error", result.Stderr, "still deleting the SyncTarget east")
	})

	t.Run("check and unregister say what becomes of Pods' tokens", func(t *testing.T) {
		t.Logf("whether this kcp revokes: %t", begin(t).expectTruthAboutTokens(narrowTo("shop")...))
	})
}

func TestRegisterNamesAFrontProxyThatRefusesServiceAccounts(t *testing.T) {
	result := newRegistration(t, harness.New(t).WithShardedKCP(lab.RefusesServiceAccounts)).run("--resources=pods")
	harness.Equal(t, "the exit code", result.Code, 1)
	harness.Equal(t, "the manifests", result.Stdout, "")
	harness.Includes(t, "the error", result.Stderr, "does not accept the agent's ServiceAccount token", "auth.serviceAccount.enabled")
}
