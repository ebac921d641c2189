package namespace

import (
	"context"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Access keeps a finalizer on the agent's RoleBinding while it has work in a namespace. Deleting the namespace
// deletes that binding at once, and the agent could then never let go of the objects in it.
type Access struct {
	bindings apply.Client
	target   string
	// kept says, by namespace, whether the binding is known to have the finalizer or known to lack it.
	kept sync.Map
}

func newAccess(views *workspace.Views) *Access {
	return &Access{bindings: workspace.NewClient(views.Upstream.Server, rbacv1.SchemeGroupVersion.WithResource("rolebindings"), watch.Config{}), target: views.Target.Name}
}

func (a *Access) keep(ctx context.Context, namespace string, needed bool) error {
	if kept, known := a.kept.Load(namespace); known && kept == needed {
		return nil
	}
	binding, err := a.bindings.Fetch(ctx, namespace, api.InstallName(a.target))
	switch held := workspace.Holds(binding, a.target); {
	case connect.Denied(err) || err == nil && binding == nil:
		a.forget(namespace) // The agent has its rights from elsewhere, or has none left.
		return nil
	case err != nil:
	case needed && !held && !binding.Deleting:
		_, err = a.bindings.SetMetadata(ctx, binding, "finalizers", append(slices.Clone(binding.Finalizers), api.Finalizer(a.target)))
	case !needed && held:
		_, err = a.bindings.SetMetadata(ctx, binding, "finalizers", workspace.FinalizersWithout(binding, a.target))
	}
	if err == nil {
		a.kept.Store(namespace, needed)
	}
	return err
}

func (a *Access) forget(namespace string) { a.kept.Delete(namespace) }

// Kept counts the bindings that have the finalizer. A nil Access has none.
func (a *Access) Kept() (count int) {
	if a != nil {
		for _, kept := range a.kept.Range {
			if kept == true {
				count++
			}
		}
	}
	return count
}
