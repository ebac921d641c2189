package register

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/kcp-syncer/syncer/internal/command/install"
	"github.com/kcp-syncer/syncer/internal/command/installed"
	"github.com/kcp-syncer/syncer/internal/config"
)

// Adder is a Request with Add for many workspaces, each of which fails or succeeds by itself. It reads the installed
// agent once, and is safe for concurrent use.
type Adder struct {
	request      *Request
	installation install.Installation
	apis         func() (apis, error)

	mu    sync.Mutex
	ports dnsPorts
}

// NewAdder needs a request that names the cluster.
func NewAdder(ctx context.Context, r Request) (*Adder, error) {
	r.Add, r.mustBeInstalled = true, true
	installation, err := r.begin(ctx)
	return &Adder{request: &r, installation: installation, ports: newDNSPorts(&r), apis: sync.OnceValues(func() (apis, error) { return r.findAPIs(ctx) })}, err
}

// Serves reports whether the agent has a credential for a logical cluster.
func (a *Adder) Serves(logicalCluster string) bool {
	return slices.ContainsFunc(a.request.agent.Workspaces, func(w installed.Workspace) bool { return w.LogicalCluster == logicalCluster })
}

// Add registers the cluster in one workspace, and returns the objects by which the agent serves that. One that has published
// CRDs already keeps those, and does without the export.
func (a *Adder) Add(ctx context.Context, spec config.Workspace) ([]install.Object, error) {
	r, installation := a.request, a.installation
	w, err := r.findWorkspace(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer w.server.Close()
	if err = w.export.check(ctx, w.server); errors.Is(err, errPublished) {
		w.export, err = "", nil
	}
	if err := cmp.Or(err, w.requireNamespaces(ctx, r.Namespaces), r.Route.checkProxy(w.way, direct(w.server))); err != nil {
		return nil, err
	}
	apis, err := a.apis()
	if err != nil {
		return nil, err
	}
	if installation.Needs, err = r.findNeeds(apis, []*workspace{w}); err != nil {
		return nil, err
	}
	a.mu.Lock()
	err = a.ports.assign(ctx, w)
	a.mu.Unlock()
	if err == nil {
		err = w.server.Explain(r.join(ctx, w, installation.Needs, apis))
	}
	installation.Workspaces = []install.Workspace{w.Workspace}
	return installation.WorkspaceObjects(), err
}
