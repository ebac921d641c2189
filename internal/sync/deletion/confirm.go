package deletion

import (
	"context"
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Confirm reads from kcp before the agent does something that cannot be undone, since the caches may be behind.
type Confirm struct {
	server     *connect.Server
	namespaces apply.Client
	needs      *needs.Graph
	narrowed   bool
	end        func(error)
	uid        types.UID

	// When many objects go at once, they share the reads of the workspace, and of each CRD by its name.
	workspace pace.Fresh[struct{}]
	crds      sync.Map
}

// crdState is what kcp says of a CRD.
type crdState struct{ exists, deleting bool }

// NewConfirm returns the Confirm of a workspace.
func NewConfirm(views *workspace.Views, graph *needs.Graph) *Confirm {
	return &Confirm{
		server: views.Upstream.Server, namespaces: views.Upstream.Namespaces, uid: views.Upstream.UID,
		needs: graph, narrowed: views.Scope.Narrow, end: views.Target.End,
	}
}

// Staying checks that upstream is still this workspace, and is not being deleted.
func (c *Confirm) Staying(ctx context.Context) error {
	_, err := c.workspace.Read(ctx, func() (staying struct{}, _ error) {
		uid, err := workspace.WorkspaceUID(ctx, c.server)
		if uid != "" && uid != c.uid {
			c.end(workspace.ErrWorkspaceReplaced)
			return staying, workspace.ErrWorkspaceReplaced
		}
		return staying, err
	})
	return err
}

// Order reports whether a user has deleted or moved the object. It returns false if the object only goes because its API or the
// workspace is being deleted.
func (c *Confirm) Order(ctx context.Context, r *workspace.Resource, o, namespace *watch.Object) (bool, error) {
	if err := c.Staying(ctx); errors.Is(err, workspace.ErrWorkspaceDeleting) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if deleting, err := c.APIDeleting(ctx, r, workspace.Ref{Resource: r.Name, Namespace: o.Namespace, Name: o.Name}, o); deleting || err != nil {
		return false, err
	}
	if o.Deleting {
		return true, nil
	}
	// A move rests on the labels of two objects, whose watches need not be in step.
	err := r.Upstream.Confirm(ctx, o.Namespace, o.Name, o)
	if err == nil {
		err = c.namespaces.Confirm(ctx, "", o.Namespace, namespace)
	}
	return err == nil, err
}

// NamespaceSeen returns nil once the namespace controller has seen that a Namespace is being deleted. It must come before any step that
// could let kcp finish the deletion: the Namespace has no finalizer of ours, and an absent Namespace does not count as an order.
func (c *Confirm) NamespaceSeen(namespace *watch.Object) error {
	if !namespace.Deleting {
		return nil
	}
	return c.needs.Reconciled(workspace.NamespaceRef(namespace.Name))
}

// APIDeleting reports whether a resource's CRD, or else its APIBinding, is being deleted. The caller passes the
// object that it is about to act on, in the state that it knows, or nil if the object is absent.
func (c *Confirm) APIDeleting(ctx context.Context, r *workspace.Resource, ref workspace.Ref, known *watch.Object) (bool, error) {
	if kinds.AlwaysSynced(r.Name) {
		return false, nil
	}
	resource := r.Served.GroupResource()
	if crd, err := c.readCRD(ctx, catalog.CRDName(resource)); err != nil || crd.exists {
		return crd.deleting, c.server.Explain(err)
	}
	if !c.narrowed { // Else it may not list APIBindings.
		bindings, err := apibinding.List(ctx, c.server.REST)
		if err != nil {
			return false, c.server.Explain(err)
		}
		if slices.ContainsFunc(bindings, func(b apibinding.Binding) bool {
			return b.Metadata.DeletionTimestamp != nil && b.Provides(resource) != nil
		}) {
			return true, nil
		}
	}
	// The CRD may have finished going since the object was seen, and taken the object along.
	return false, r.Upstream.Confirm(ctx, ref.Namespace, ref.Name, known)
}

func (c *Confirm) readCRD(ctx context.Context, name string) (crdState, error) {
	reads, _ := c.crds.LoadOrStore(name, &pace.Fresh[crdState]{})
	return reads.(*pace.Fresh[crdState]).Read(ctx, func() (crdState, error) {
		crd, err := c.server.Metadata.Resource(workspace.CRDs).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return crdState{}, nil
		}
		return crdState{exists: err == nil, deleting: err == nil && crd.DeletionTimestamp != nil}, err
	})
}
