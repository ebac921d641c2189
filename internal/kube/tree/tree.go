// Package tree finds the workspaces below a path. Below that path it goes by the names of logical clusters, because a tenant could
// swap a mount in at a path, and the administrator's token would then reach the tenant's server.
package tree

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// Workspaces is where a workspace has its children.
var Workspaces = schema.GroupVersionResource{Group: "tenancy.kcp.io", Version: "v1alpha1", Resource: "workspaces"}

// visitsAtOnce is how many workspaces a Walk is in at a time.
const visitsAtOnce = 16

// Workspace is the object in its parent.
type Workspace struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Cluster string `json:"cluster"`
		// Mount is set where the path leads to a server of its owner's choice.
		Mount *struct{} `json:"mount"`
	} `json:"spec"`
	Status struct {
		Phase string `json:"phase"`
	} `json:"status"`
}

// Stored reports whether kcp itself has the workspace, under the name in Spec.Cluster.
func (w Workspace) Stored() bool {
	return w.Spec.Mount == nil && connect.IsLogicalCluster(w.Spec.Cluster)
}

// Ready reports whether the workspace can be used.
func (w Workspace) Ready() bool { return w.Status.Phase == "Ready" && w.DeletionTimestamp == nil }

// Below reports whether a path lies within another, at any depth.
func Below(path, under string) bool { return strings.HasPrefix(path, under+":") }

// Visitor is called for one workspace, concurrently with the calls for others.
type Visitor func(ctx context.Context, path string, server *connect.Server) error

// Walk visits each workspace below a path that is ready. It returns the errors of single workspaces by their paths, and fails only
// if the path itself cannot be read. Each visit has the given time.
func Walk(ctx context.Context, kcp *connect.Server, under string, each time.Duration, visit Visitor) (map[string]error, error) {
	top, err := kcp.In(logicalcluster.NewPath(under))
	if err != nil {
		return nil, err
	}
	w := &walk{kcp: kcp, each: each, visit: visit, turns: make(chan struct{}, visitsAtOnce), failed: map[string]error{}}
	if err := w.descend(ctx, ctx, under, top); err != nil {
		return nil, fmt.Errorf("listing the workspaces in %s: %w", under, top.Explain(err))
	}
	w.running.Wait()
	return w.failed, nil
}

type walk struct {
	kcp     *connect.Server
	each    time.Duration
	visit   Visitor
	turns   chan struct{}
	running sync.WaitGroup

	mu     sync.Mutex
	failed map[string]error
}

// descend lists a workspace's children within the context limited, and starts their visits.
func (w *walk) descend(ctx, limited context.Context, path string, server *connect.Server) error {
	var list struct{ Items []Workspace }
	err := connect.Do(limited, server.REST.Get().AbsPath(catalog.VersionPath(Workspaces.GroupVersion()), Workspaces.Resource), &list)
	for _, child := range list.Items {
		if !child.Stored() || !child.Ready() {
			continue
		}
		w.running.Go(func() {
			childPath := path + ":" + child.Name
			if err := w.enter(ctx, childPath, child); err != nil {
				w.mu.Lock()
				defer w.mu.Unlock()
				w.failed[childPath] = err
			}
		})
	}
	return err
}

func (w *walk) enter(ctx context.Context, path string, workspace Workspace) error {
	w.turns <- struct{}{}
	defer func() { <-w.turns }()
	limited, cancel := context.WithTimeout(ctx, w.each)
	defer cancel()
	server, err := w.kcp.In(logicalcluster.NewPath(workspace.Spec.Cluster))
	if err != nil {
		return err
	}
	if err = w.descend(ctx, limited, path, server); apierrors.IsNotFound(err) {
		err = nil // A type without the tenancy API has no children.
	}
	return server.Explain(cmp.Or(w.visit(limited, path, server), err))
}
