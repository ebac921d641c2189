package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// Both agents serve a workspace called root under one name, so only the UID in the origin tells them apart.
func TestRestoredAndEmptiedKCP(t *testing.T) {
	flags := []string{"--resources=deployments", noGrace, "--orphan-limit=1"}
	shared := harness.New(t)
	env, other := inRootWorkspace(t, shared.WithNewKCP()), inRootWorkspace(t, shared)
	agent := env.StartAgent(flags...)
	other.StartAgent(flags...)
	applyDeployments(env.Place("shop"), "old")
	applyDeployments(other.Place("shop"), "old", "theirs")
	down, theirs := shopByOrigin(env), shopByOrigin(other)
	if down.Namespace == theirs.Namespace {
		t.Fatalf("both workspaces have the namespace %s", down.Namespace)
	}
	expectTheirs := awaitCopies(theirs, "deployment/old", "deployment/theirs")
	down.Await("deployment/old")

	backup := backUp(t, env.KCP)
	applyDeployments(env.Up.In("shop"), "newer", "newest")
	expectOurs := awaitCopies(down, "deployment/old", "deployment/newer", "deployment/newest")
	restore(t, env.KCP, backup)
	resumeAfterRestore(env)
	agent.AwaitLog("2 copies have no original, more than the limit of 1")
	env.Up.Await(eastTarget, harness.Condition("OrphansHeld", "True"))
	applyDeployments(env.Up.In("shop"), "restored")
	down.Await("deployment/restored")
	expectOurs()

	restore(t, env.KCP, lab.Backup(t.TempDir()))
	agent.AwaitReady()
	applyDeployments(env.Place("shop"), "swept")
	fresh := shopByOrigin(env)
	fresh.Await("deployment/swept")
	agent.Stop()
	vanish(env.Up.In("shop"), "deployment/swept")
	agent.Start()
	fresh.AwaitGone("deployment/swept")
	expectOurs()
	expectTheirs()
	harness.Equal(t, "whether the agent says that kcp is another", len(agent.LogLines("no longer the workspace that it was")) > 0, true)
}

func inRootWorkspace(t *testing.T, env *harness.Env) *harness.Env {
	root := *env
	root.Workspace, root.Up = env.KCP.Root, harness.NewSide(t, env.KCP.Root.Endpoint)
	return &root
}

func shopByOrigin(env *harness.Env) *harness.Side {
	return env.Down.In("shop-" + env.Up.Get(eastTarget).Field(".status.origin"))
}

func backUp(t *testing.T, kcp *lab.KCP) lab.Backup {
	backup, err := kcp.Backup()
	if err != nil {
		t.Fatal(err)
	}
	return backup
}

func restore(t *testing.T, kcp *lab.KCP, backup lab.Backup) {
	if err := kcp.Restore(backup); err != nil {
		t.Fatal(err)
	}
}

func awaitPauseAfterRestore(env *harness.Env) {
	env.Up.Await("synctargets/"+env.Target, harness.Field(".spec.paused", "true"), harness.Condition("Restored", "True"), harness.Condition("Ready", "True"))
}

func resumeAfterRestore(env *harness.Env) {
	awaitPauseAfterRestore(env)
	env.Up.Patch("synctargets/"+env.Target, `spec: {paused: false}`)
}

func TestAgentsPauseAfterARestore(t *testing.T) {
	f := fleet{harness.New(t).WithNewKCP(), t, map[string]*harness.Env{}}
	east, west, cluster := f.Env, f.WithTarget("west"), f.Record(f.Down)
	flags := []string{"--resources=deployments", "--to-kubeconfig=" + cluster.Kubeconfig}
	eastAgent, westAgent := f.join(east, flags...), f.join(west, flags...)
	b, moving := prepareBacklog(east, "shop"), east.Place("moving")
	b.up.Apply(secretOf("key", "old") + "\n---\n" + deploymentWith("reader", `{containers: [{name: app, image: a, envFrom: [{secretRef: {name: key}}]}]}`))
	moving.Apply(deployment("web", "web:1"))
	f.Up.Apply(bareNamespace("first"))
	f.Up.In("first").Apply(deployment("web", "web:1"))
	inEast, inWest, first := f.in("east", "moving"), f.in("west", "moving"), f.in("west", "first")
	inEast.Await("deployment/web")
	b.down.Await("deployment/reader")
	rotate := func(value string) (rotated harness.Check) {
		b.up.Apply(secretOf("key", value))
		rotated = harness.Field(".data", b.up.Get("secret/key").Field(".data"))
		b.down.Await("secret/key", rotated)
		return rotated
	}
	expectOnlyTokens := func() {
		for _, write := range cluster.Writes() {
			if !strings.Contains(write.URL.Path, "/kcp-syncer-") {
				t.Errorf("the cluster was changed after the restore: %s", write)
			}
		}
	}

	backup := backUp(t, f.KCP)
	b.pileUp()
	b.awaitCleared()

	t.Log("a restart of kcp, with or without the agent, is no restore")
	f.KCP.Server.Stop()
	eastAgent.Kill()
	eastAgent.Start()
	if err := f.KCP.Server.Start(); err != nil {
		t.Fatal(err)
	}
	f.Up.AwaitServed("synctargets", "deployments", "secrets")
	rotate("new")
	west.Place("moving")
	west.Place("first")
	inWest.Await("deployment/web")
	expectFirst := awaitCopies(first, "deployment/web")
	eastAgent.Kill()
	westAgent.Kill()
	revision := func() int {
		version, _ := strconv.Atoi(f.Up.Patch(eastTarget, fmt.Sprintf(`metadata: {annotations: {touched: %q}}`, rand.Text())).GetResourceVersion())
		return version
	}
	lost := revision()
	restore(t, f.KCP, backup)
	f.Up.AwaitServed("synctargets", "deployments")
	harness.Eventually(t, "kcp has passed its lost revisions", func() error {
		for range 50 {
			if revision() > lost {
				return nil
			}
		}
		return errors.New("it has not")
	})

	t.Log("an agent that starts only now pauses, and lists what it would do")
	cluster.Reset()
	eastAgent.Start()
	awaitPauseAfterRestore(east)
	f.Up.Await(eastTarget, harness.Field(".status.pending.items[*].name", "web created deleted edited key"),
		harness.Field(".status.pending.items[*].action", "Create Orphan Create Change Change"))
	harness.Includes(t, "the status", f.status(), "Paused,Restored", "kcp was restored from a backup", "shop/secrets/key", "the copy would be changed")
	east.AwaitIdle()
	expectOnlyTokens()

	t.Log("it starts nothing while the other cluster may run that")
	resumeAfterRestore(east)
	b.down.Await("deployment/edited", harness.Field(firstImage, "web:1"))
	moving.AwaitWarning("deployment/web", "cluster west, which may still run it, has not reported since")
	westAgent.Start()
	awaitPauseAfterRestore(west)
	f.Up.Await("synctargets/west", harness.Field(`.status.pending.items[?(@.namespace=="moving")].action`, "Delete"))
	letGo := holdBack(inWest, "deployment/web")
	resumeAfterRestore(west)
	inWest.Await("deployment/web", beingDeleted)
	east.AwaitIdle()
	if _, err := inEast.TryGet("deployment/web"); err == nil {
		t.Error("the Deployment runs in both clusters")
	}
	letGo()
	inEast.Await("deployment/web")
	b.down.Await("deployment/deleted")
	for _, target := range []string{eastTarget, "synctargets/west"} {
		f.Up.Await(target, harness.Condition("Restored", ""))
	}
	expectFirst()

	t.Log("a running agent notices the loss of one order")
	east.AwaitIdle()
	west.AwaitIdle()
	backup = backUp(t, f.KCP)
	rotated := rotate("newer")
	cluster.Reset()
	restore(t, f.KCP, backup)
	awaitPauseAfterRestore(east)
	f.Up.Await(eastTarget, harness.Contains(".status.pending.items[*].name", "key"))
	east.AwaitIdle()
	b.down.Expect("secret/key", rotated)
	expectOnlyTokens()
}
