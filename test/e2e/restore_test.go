package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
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

	backup := backUpEtcd(t, env.KCP)
	applyDeployments(env.Up.In("shop"), "newer", "newest")
	expectOurs := awaitCopies(down, "deployment/old", "deployment/newer", "deployment/newest")
	restoreEtcd(t, env.KCP, backup)
	agent.AwaitLog("2 copies have no original, more than the limit of 1")
	env.Up.Await(eastTarget, harness.Condition("OrphansHeld", "True"))
	applyDeployments(env.Up.In("shop"), "restored")
	down.Await("deployment/restored")
	expectOurs()

	restoreEtcd(t, env.KCP, t.TempDir())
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

func TestRestoreThatLosesANamespaceWithACutName(t *testing.T) {
	env, name := harness.New(t).WithNewKCP(), strings.Repeat("long", 15)
	env.StartAgent("--resources=deployments", noGrace, "--orphan-limit=1")
	backup := backUpEtcd(t, env.KCP)
	applyDeployments(env.Place(name), "one", "two")
	expectUntouched := awaitCopies(env.Mapped(name), "deployment/one", "deployment/two")
	env.AwaitIdle()

	restoreEtcd(t, env.KCP, backup)
	env.Up.Await(eastTarget, harness.Condition("OrphansHeld", "True"))
	expectUntouched()
	applyDeployments(env.Place(name), "one", "two")
	env.Up.Await(eastTarget, harness.Field(orphansHeld+".reason", "NoOrphans"))
}

func inRootWorkspace(t *testing.T, env *harness.Env) *harness.Env {
	root := *env
	root.Workspace, root.Up = env.KCP.Root, harness.NewSide(t, env.KCP.Root.Endpoint)
	return &root
}

func shopByOrigin(env *harness.Env) *harness.Side {
	return env.Down.In("shop-" + env.Up.Get(eastTarget).Field(".status.origin"))
}

// backUpEtcd copies the data of a frozen etcd, as a disk snapshot would.
func backUpEtcd(t *testing.T, kcp *lab.KCP) string {
	backup := t.TempDir()
	err := errors.Join(kcp.Etcd.Signal(syscall.SIGSTOP), os.CopyFS(backup, os.DirFS(filepath.Join(kcp.Dir, "etcd"))), kcp.Etcd.Signal(syscall.SIGCONT))
	if err != nil {
		t.Fatal(err)
	}
	return backup
}

func restoreEtcd(t *testing.T, kcp *lab.KCP, backup string) {
	kcp.Stop()
	data := filepath.Join(kcp.Dir, "etcd")
	if err := errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(backup)), kcp.Etcd.Start(), kcp.Server.Start()); err != nil {
		t.Fatal(err)
	}
}
