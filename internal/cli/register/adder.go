package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/config"
)

// Adder is a Request with Add for many workspaces, each of which fails or succeeds by itself. It reads the installed
// agent once, and is safe for concurrent use.
type Adder struct {
	registrar *registrar
	served    sets.Set[string]
	// findAPIs asks the cluster once, and only when there is a workspace to add.
	findAPIs func() (apis, error)
}

// NewAdder needs a request that names the cluster in which the agent is installed.
func NewAdder(ctx context.Context, request Request) (*Adder, error) {
	request.Add = true
	r, err := newRegistrar(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := r.findInstalled(ctx); err != nil {
		return nil, err
	}
	if err := r.settleAgent(); err != nil {
		return nil, err
	}
	a := &Adder{registrar: r, served: sets.New[string](), findAPIs: sync.OnceValues(func() (apis, error) { return r.findAPIs(ctx) })}
	for _, c := range r.installed.Credentials {
		a.served.Insert(c.LogicalCluster)
	}
	return a, nil
}

// Serves reports whether the agent has a credential for a logical cluster.
func (a *Adder) Serves(logicalCluster string) bool { return a.served.Has(logicalCluster) }

// Add registers the cluster in one workspace, and returns the objects by which the agent serves that workspace.
func (a *Adder) Add(ctx context.Context, spec config.Workspace, logicalCluster string) ([]*unstructured.Unstructured, error) {
	r := a.registrar
	w, err := r.openWorkspace(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer w.server.Close()
	if w.LogicalCluster != logicalCluster {
		return nil, fmt.Errorf("its path now leads to the logical cluster %s, and not to %s: run this again", w.LogicalCluster, logicalCluster)
	}
	export := r.request.Export
	err = export.check(ctx, w.server)
	if errors.Is(err, errPublished) {
		export, err = "", nil // A workspace that has published CRDs already keeps them, and does without the export.
	}
	if err := cmp.Or(err, w.requireNamespaces(ctx, r.agent.Namespaces), r.request.Route.checkProxy(w.way, direct(w.server))); err != nil {
		return nil, err
	}
	apis, err := a.findAPIs()
	if err != nil {
		return nil, err
	}
	if err := r.joinWorkspace(ctx, w, apis, export); err != nil {
		return nil, w.server.Explain(err)
	}
	return r.agent.WorkspaceObjects(w.Credential, w.mapper)
}
