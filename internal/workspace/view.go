package workspace

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// View is one resource of the cluster, as one workspace sees it. It has only the objects in the namespaces of that
// origin, refuses to touch any other, and finds them by upstream's names.
type View struct {
	apply.Client
	scope *Scope
}

// Change is a watch.Change with the upstream name of the object's namespace, or of the Namespace that it is.
type Change struct {
	watch.Change
	Namespace string
}

func (v View) locate(namespace, name string) (string, string) {
	if namespace == "" {
		return "", v.scope.mapper.Map(name)
	}
	return v.scope.mapper.Map(namespace), name
}

// Get returns a cached object, or nil.
func (v View) Get(namespace, name string) *watch.Object {
	return v.Client.Get(v.locate(namespace, name))
}

// In returns the cached objects of one namespace.
func (v View) In(namespace string) []*watch.Object { return v.Client.In(v.scope.mapper.Map(namespace)) }

// Listed is as Store.Listed, and says when a right is missing.
func (v View) Listed(namespace string) error { return Listed(v.Client, v.scope.mapper.Map(namespace)) }

// Fetch asks the server. It returns nil for an object that is absent.
func (v View) Fetch(ctx context.Context, namespace, name string) (*watch.Object, error) {
	namespace, name = v.locate(namespace, name)
	return v.Client.Fetch(ctx, namespace, name)
}

// List asks the server for the objects of one namespace.
func (v View) List(ctx context.Context, namespace string) ([]*watch.Object, error) {
	return v.Client.List(ctx, v.scope.mapper.Map(namespace), "")
}

// NamespaceOf returns the upstream name of an object's namespace, or of the Namespace that it is.
func (v View) NamespaceOf(o *watch.Object) string { return v.scope.unmap(cmp.Or(o.Namespace, o.Name)) }

// OnChange is as Store.OnChange. Upstream's Namespaces must have been listed.
func (v View) OnChange(ctx context.Context, listeners ...func(Change)) {
	v.Client.OnChange(ctx, func(c watch.Change) {
		change := Change{c, v.NamespaceOf(c.Latest())}
		for _, listener := range listeners {
			listener(change)
		}
	})
}

// Labelled reports whether an object has the workspace's origin label.
func (v View) Labelled(o *watch.Object) bool { return OriginOf(o) == v.scope.mapper.Origin }

// Applied reports whether the agent made the object for this workspace. A child inherits the label, but not the
// field manager.
func (v View) Applied(o *watch.Object) bool { return v.Labelled(o) && o.Managers != nil }

// Edited reports whether an object is a child that is marked as the workspace's, whether or not it has a controller.
func (v View) Edited(o *watch.Object) bool {
	origin, _ := o.Mark(api.AnnotationEdited)
	return origin == v.scope.mapper.Origin
}

// LoadOwn returns the object of that name with its content, or nil unless it is Labelled.
func (v View) LoadOwn(ctx context.Context, namespace, name string) (*apply.Object, error) {
	if o := v.Get(namespace, name); v.Labelled(o) {
		return v.Load(ctx, o)
	}
	return nil, nil
}

// Listed returns nil once a cache has listed a namespace, so that an object which it lacks does not exist. Only a missing right is
// worded for the object's owner, since every other failure ends by itself.
func Listed(c apply.Client, namespace string) error {
	err := c.Listed(namespace)
	if apierrors.IsForbidden(err) {
		return queue.Problemf(api.ReasonWaiting, "the agent may not list %s (see the SyncTarget's status), so they are %w", c.Resource.GroupResource(), watch.ErrNotListed)
	}
	return err
}
