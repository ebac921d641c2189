package syncer

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// This file narrows the agent to --namespaces, where it has no right to list or watch anything cluster-wide.

func (s *session) narrowed() bool { return len(s.options.Namespaces) > 0 }

func (s *session) serves(namespace string) bool {
	return !s.narrowed() || slices.Contains(s.options.Namespaces, namespace)
}

// scopes returns one for each name, or nil, which is everything, for no names.
func scopes(names []string, scope func(string) watch.Scope) []watch.Scope {
	var all []watch.Scope
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		all = append(all, scope(name))
	}
	return all
}

func inNamespace(name string) watch.Scope { return watch.Scope{Namespace: name} }
func byName(name string) watch.Scope      { return watch.Scope{Name: name} }

func (s *session) upstreamScopes() []watch.Scope { return scopes(s.options.Namespaces, inNamespace) }

func (s *session) namespaceScopes() []watch.Scope {
	if !s.narrowed() {
		return nil
	}
	return scopes(append([]string{metav1.NamespaceDefault}, s.options.Namespaces...), byName)
}

func (s *session) clusterScopes(scope func(string) watch.Scope) []watch.Scope {
	if !s.options.ExistingNamespaces {
		return nil
	}
	return scopes(s.options.Namespaces, func(name string) watch.Scope { return scope(s.Map(name)) })
}

// crdScopes names the CRDs of the resources that are known by now.
func (a *apis) crdScopes(narrowed, native bool) []watch.Scope {
	if !narrowed {
		return nil
	}
	all := []watch.Scope{}
	for _, w := range a.all() {
		if w.err == nil && (native || !catalog.Native(w.api.Group)) {
			all = append(all, byName(catalog.CRDName(w.api.GroupResource())))
		}
	}
	return all
}

// vanished reports whether a namespace is missing upstream. The agent then has no rights in it, and needs none.
func (s *session) vanished(namespace string) bool {
	ns := s.upstream.namespaces.Get("", namespace)
	return ns == nil || ns.Deleting
}

// guardAccess keeps a finalizer on the agent's RoleBinding while it has work in the namespace. Deleting the
// namespace deletes that binding at once, and the agent could then never let go of the objects in it.
func (s *session) guardAccess(ctx context.Context, namespace string, needed bool) error {
	if guarded, known := s.guards.Load(namespace); !s.narrowed() || known && guarded == needed {
		return nil
	}
	bindings := newSide(s.server, rbacv1.SchemeGroupVersion.WithResource("rolebindings"), watch.Config{})
	binding, err := bindings.read(ctx, namespace, api.InstallName(s.Target))
	switch {
	case denied(err) || err == nil && binding == nil:
		s.guards.Delete(namespace) // The agent has its rights from elsewhere, or has none left.
		return nil
	case err != nil:
	case needed && !slices.Contains(binding.GetFinalizers(), api.Finalizer(s.Target)) && binding.GetDeletionTimestamp() == nil:
		_, err = bindings.setMetadata(ctx, binding, "finalizers", append(binding.GetFinalizers(), api.Finalizer(s.Target)))
	case !needed && slices.Contains(binding.GetFinalizers(), api.Finalizer(s.Target)):
		_, err = bindings.setMetadata(ctx, binding, "finalizers", s.othersFinalizers(binding))
	}
	if err == nil {
		s.guards.Store(namespace, needed)
	}
	return err
}
