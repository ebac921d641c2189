package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

var familyChildren = []string{"pod/web-first-a", "replicaset/web-first", "pvc/data-db-0"}

func TestMirrorsGoWithoutTheirData(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent(mirrorParents, mirrorKinds, "--orphan-grace=1s")

	t.Run("a move", func(t *testing.T) {
		env := env.For(t)
		f := foundFamily(env, "moved")
		expectKept := awaitCopies(f.down, "pvc/data-db-0")
		env.WithTarget("").Place("moved")
		f.awaitNoMirrors()
		expectKept()
	})
	t.Run("a sweep", func(t *testing.T) {
		f := foundFamily(env.For(t), "swept")
		expectKept := awaitCopies(f.down, "pvc/data-db-0")
		agent.Stop()
		for _, ref := range []string{"statefulset/db", "deployment/web"} {
			f.up.Patch(ref, `metadata: {finalizers: null}`)
			f.up.Delete(ref)
		}
		agent.Start()
		f.down.AwaitGone("statefulset/db")
		f.up.AwaitGone("pod/web-first-a")
		expectKept()
	})
	t.Run("a drain", func(t *testing.T) {
		env := env.For(t)
		f := foundFamily(env, "drained")
		expectKept := awaitCopies(f.down, "pvc/data-db-0")
		acceptUnregister(t, env, []string{"unregister", "east", "--from-kubeconfig", env.Up.Kubeconfig})
		f.awaitNoMirrors()
		expectKept()
	})
}

func TestMirrorsGoWithoutTheirObjects(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent(mirrorParents, mirrorKinds)
	f := foundFamily(env, "shop")
	expectKept := awaitCopies(f.down, familyChildren...)

	for _, api := range []struct{ crd, mirror string }{
		{"persistentvolumeclaims.core", "pvc/data-db-0"},
		{"replicasets.apps", "pod/web-first-a"}, // The garbage collector takes the Pod's mirror.
	} {
		crd, mirror := env.Up.Get("crd/"+api.crd), f.up.Get(api.mirror)
		env.Up.Delete("crd/" + api.crd)
		env.Up.Await("crd/"+api.crd, harness.Replaces(crd))
		f.up.Await(api.mirror, harness.Replaces(mirror))
		expectKept()
	}

	agent.Kill()
	acceptUnregister(t, env, []string{"unregister", "east", "--from-kubeconfig", env.Up.Kubeconfig, "--force"})
	f.awaitNoMirrors()
	agent.Start()
	roundTrip(env, "shop", "later")
	expectKept()
}

func (f family) awaitNoMirrors() {
	for _, ref := range familyChildren {
		f.up.AwaitGone(ref)
	}
}
