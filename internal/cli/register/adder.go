package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/config"
)

// Adder is a Request with Add for many workspaces, each of which fails or succeeds by itself. It reads the installed
// agent once, and is safe for concurrent use.
type Adder struct {
	request      *Request
	installation install.Installation
	apis         func() (apis, error)
	served       sets.Set[string]

	mu    sync.Mutex
	ports dnsPorts
}

// NewAdder needs a request that names the cluster.
func NewAdder(ctx context.Context, r Request) (*Adder, error) {
	r.Add, r.mustBeInstalled = true, true
	installation, err := r.begin(ctx)
	if err != nil {
		return nil, err
	}
	a := &Adder{request: &r, installation: installation, ports: newDNSPorts(&r), served: sets.New[string]()}
	a.apis = sync.OnceValues(func() (apis, error) { return r.findAPIs(ctx) })
	for _, w := range r.agent.Workspaces {
		a.served.Insert(w.LogicalCluster)
	}
	return a, nil
}

// Serves reports whether the agent has a credential for a logical cluster.
func (a *Adder) Serves(logicalCluster string) bool { return a.served.Has(logicalCluster) }

// Add registers the cluster in one workspace, and returns the objects by which the agent serves that. One that has published
// CRDs already keeps those, and does without the export.
func (a *Adder) Add(ctx context.Context, spec config.Workspace, logicalCluster string) ([]install.Object, error) {
	r, installation := a.request, a.installation
	w, err := r.findWorkspace(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer w.server.Close()
	if w.Name != logicalCluster {
		return nil, fmt.Errorf("its path now leads to the logical cluster %s, and not to %s: run this again", w.Name, logicalCluster)
	}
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
	if installation.Needs, err = r.findNeeds(apis, []*registered{w}); err != nil {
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
