package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/test/lab"
)

// Env is one test's view of the lab: a workspace, a cluster, and the name under which an agent joins the two.
type Env struct {
	Lab       *lab.Lab
	KCP       *lab.KCP
	Workspace *lab.Workspace
	Cluster   *lab.Cluster
	// Target is the SyncTarget's name: "east", unless WithTarget has changed it.
	Target string
	// Up is the workspace and Down the cluster, both as their administrator. Tests share the cluster.
	Up, Down *Side

	program   string
	variables []string
	agents    *agents
	t         *testing.T
}

var workspaceCount atomic.Int64

// New marks the test as parallel and gives it an empty workspace.
func New(t *testing.T) *Env {
	t.Helper()
	l := requireLab(t)
	t.Parallel()
	e := Env{Lab: l, KCP: l.KCP, Cluster: l.Cluster, Target: "east", Down: NewSide(t, l.Cluster.Endpoint), program: "syncer", agents: &agents{}, t: t}
	return e.WithNewWorkspace()
}

// WithNewWorkspace returns a copy of the Env with another empty workspace.
func (e Env) WithNewWorkspace() *Env {
	e.t.Helper()
	var err error
	e.Workspace, err = e.KCP.NewWorkspace(fmt.Sprintf("test-%d", workspaceCount.Add(1)))
	must(e.t, err)
	e.Up = NewSide(e.t, e.Workspace.Endpoint)
	if e.Lab.Node != nil {
		e.t.Cleanup(e.freeNode)
	}
	return &e
}

// WithChild returns a copy of the Env with a new workspace of some type, within its own.
func (e Env) WithChild(name, workspaceType string) *Env {
	e.t.Helper()
	var err error
	e.Workspace, err = e.KCP.NewWorkspaceIn(e.Workspace, name, workspaceType)
	must(e.t, err)
	e.Up = NewSide(e.t, e.Workspace.Endpoint)
	return &e
}

// WithNewKCP returns a copy of the Env with a workspace in a kcp that this test alone uses, and may stop.
func (e Env) WithNewKCP(flags ...string) *Env {
	e.t.Helper()
	var err error
	e.KCP, err = e.Lab.StartKCP(flags...)
	must(e.t, err)
	e.t.Cleanup(e.KCP.Stop)
	return e.WithNewWorkspace()
}

// WithShardedKCP is WithNewKCP with a front proxy and two shards. The workspace is on the second, and Up has a client
// certificate instead of a token.
func (e Env) WithShardedKCP(proxy lab.FrontProxy) *Env {
	e.t.Helper()
	var err error
	e.KCP, err = e.Lab.StartShardedKCP(proxy)
	must(e.t, err)
	e.t.Cleanup(e.KCP.Stop)
	return e.WithNewWorkspace()
}

// WithNewCluster returns a copy of the Env with a cluster that this test alone uses, and may stop. It has no node.
func (e Env) WithNewCluster(apiServerFlags ...string) *Env {
	e.t.Helper()
	var err error
	e.Cluster, err = e.Lab.StartCluster(apiServerFlags...)
	must(e.t, err)
	e.t.Cleanup(e.Cluster.Stop)
	e.Down = NewSide(e.t, e.Cluster.Endpoint)
	return &e
}

// WithTarget returns a copy of the Env with another name for the SyncTarget.
func (e Env) WithTarget(name string) *Env {
	e.Target = name
	return &e
}

// WithProgram returns a copy of the Env whose agents and commands are another of the lab's programs.
func (e Env) WithProgram(name string) *Env {
	e.program = name
	return &e
}

// For returns a copy of the Env that reports to a subtest.
func (e Env) For(t *testing.T) *Env {
	e.t, e.Up, e.Down = t, e.Up.For(t), e.Down.For(t)
	return &e
}

// Place makes or relabels an upstream namespace so that it runs on the target, and returns it.
func (e *Env) Place(namespace string) *Side {
	e.t.Helper()
	e.Up.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %q, labels: {kcp-syncer.dev/target: %q}}}`,
		namespace, e.Target))
	return e.Up.In(namespace)
}

// Mapped waits for the namespace that the agent makes in the cluster for an upstream one, and returns it.
func (e *Env) Mapped(namespace string) *Side {
	e.t.Helper()
	var name string
	Eventually(e.t, "the cluster has a namespace for "+namespace, func() error {
		mapped := e.MappedNamespaces()
		if name = mapped[namespace]; name == "" {
			return fmt.Errorf("it has %v", mapped)
		}
		return nil
	})
	return e.Down.In(name)
}

// MappedNamespaces returns the cluster's name for each namespace that it now has of this workspace.
func (e *Env) MappedNamespaces() map[string]string {
	e.t.Helper()
	mapped := map[string]string{}
	for _, namespace := range e.Down.List("namespaces", "kcp-syncer.dev/origin") {
		if annotations := namespace.GetAnnotations(); annotations["kcp-syncer.dev/workspace"] == e.Workspace.LogicalCluster {
			mapped[annotations["kcp-syncer.dev/upstream-namespace"]] = namespace.GetName()
		}
	}
	return mapped
}

// freeNode deletes what the test ran, which would otherwise slow down the tests that follow.
func (e *Env) freeNode() {
	namespaces := e.Down.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
	for _, name := range e.MappedNamespaces() {
		if err := namespaces.Delete(context.Background(), name, metav1.DeleteOptions{}); err != nil {
			e.t.Logf("cleaning up: %v", err)
		}
	}
}

// Connect returns a side with another address or credential, and a kubeconfig for it.
func (e *Env) Connect(access lab.Access) *Side {
	e.t.Helper()
	endpoint, err := e.Lab.NewEndpoint(access)
	must(e.t, err)
	return NewSide(e.t, endpoint)
}

// File writes a file that lasts as long as the lab, and returns its path.
func (e *Env) File(name, content string) string {
	e.t.Helper()
	dir, err := os.MkdirTemp(e.Lab.Dir, "test-")
	must(e.t, err)
	path := filepath.Join(dir, name)
	must(e.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
