package workspace

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

// Scope is the namespaces of one workspace that the agent serves, and so says how far the agent's rights reach.
type Scope struct {
	// Narrow says that the agent serves only the namespaces in --namespaces, and may read nothing else of the workspace.
	Narrow bool
	// OperatorsNamespaces says that the cluster's operator makes the namespaces, and that the agent has no rights outside them.
	OperatorsNamespaces bool

	mapper   origin.Mapper
	only     []string
	upstream watch.Store
}

// Serves reports whether a key in that namespace is to be worked on.
func (s *Scope) Serves(namespace string) bool {
	// A name that was cut stands for a namespace only until its original is known.
	return (len(s.only) == 0 || slices.Contains(s.only, namespace)) && s.unmap(s.mapper.Map(namespace)) == namespace
}

// Cuts reports whether a namespace's name is cut in the cluster. What is in it then goes by the cut name for as long
// as upstream lacks the Namespace.
func (s *Scope) Cuts(namespace string) bool {
	name, _, _ := origin.Split(s.mapper.Map(namespace))
	return !s.mapper.Same && name != namespace
}

// Watches returns the scopes for a watch of a namespaced resource upstream.
func (s *Scope) Watches() []watch.Scope { return scopes(s.only, inNamespace) }

// unmap returns the upstream name of one of the workspace's namespaces in the cluster.
func (s *Scope) unmap(mapped string) string {
	if s.mapper.Same {
		return mapped
	}
	// A name that was cut maps to itself again, which is all that a namespace without an original needs.
	name, _, _ := origin.Split(mapped)
	if origin.MayBeCut(mapped) && s.upstream.Get("", name) == nil {
		for _, o := range s.upstream.All() {
			if len(o.Name) > len(name) && s.mapper.Map(o.Name) == mapped {
				return o.Name
			}
		}
	}
	return name
}

// CRDScopes limits a watch of CRDs to those of some resources, where the agent has no right to see all.
func CRDScopes(wanted resources.Set, narrowed, native bool) []watch.Scope {
	if !narrowed {
		return nil
	}
	all := []watch.Scope{}
	for _, r := range wanted.All {
		if r.Err == nil && (native || !catalog.Native(r.Group)) {
			all = append(all, byName(catalog.CRDName(r.GroupResource())))
		}
	}
	return all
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

func namespaceScopes(served []string) []watch.Scope {
	if len(served) == 0 {
		return nil
	}
	return scopes(append([]string{metav1.NamespaceDefault}, served...), byName)
}
