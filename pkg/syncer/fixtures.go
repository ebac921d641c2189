package syncer

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// fixture is an object that the operator wants in each of a workspace's namespaces.
type fixture struct {
	*unstructured.Unstructured
	resource schema.GroupVersionResource
	objects  side
}

// findFixtures fails for a kind that the cluster lacks: no workload may run without the operator's limits.
func (s *session) findFixtures() error {
	manifests := s.spec.Objects
	if !s.options.ExistingNamespaces {
		// With this, a PodSpec that no path covers gets a token of the cluster only by asking for one.
		manifests = append([]Manifest{{
			"apiVersion": "v1", "kind": "ServiceAccount", "metadata": map[string]any{"name": "default"}, "automountServiceAccountToken": false,
		}}, manifests...)
	}
	for _, manifest := range manifests {
		u, err := manifest.Object()
		if err != nil {
			return err
		}
		kind := u.GroupVersionKind()
		name := kind.Kind
		if kind.Group != "" {
			name += "." + kind.Version + "." + kind.Group
		}
		found, err := s.cluster.apis.catalog().Resolve(name)
		if err == nil && !found.Namespaced {
			err = fmt.Errorf("%s is cluster-scoped", name)
		}
		if err != nil {
			return fmt.Errorf("cluster: the objects in the workspace's settings: %w", err)
		}
		// A later object of one name, such as the operator's own default ServiceAccount, replaces an earlier.
		s.fixtures = slices.DeleteFunc(s.fixtures, func(f fixture) bool { return f.is(found.GroupResource().String(), u.GetName()) })
		s.fixtures = append(s.fixtures, fixture{Unstructured: u, resource: found.GroupVersionResource})
		s.Confined = s.Confined || kind.Kind == "NetworkPolicy"
	}
	return nil
}

func (f fixture) is(resource, name string) bool {
	return f.GetName() == name && f.resource.GroupResource().String() == resource
}

func (s *session) isFixture(resource, name string) bool {
	return slices.ContainsFunc(s.fixtures, func(f fixture) bool { return f.is(resource, name) })
}

func (s *session) hasFixtures(namespace string) bool {
	return !slices.ContainsFunc(s.fixtures, func(f fixture) bool { return f.objects.Get(s.Map(namespace), f.GetName()) == nil })
}

// applyFixtures writes over whatever has their names. The cluster makes the default ServiceAccount too, and
// a workspace must not be able to get in first.
func (s *session) applyFixtures(ctx context.Context, namespace string) error {
	for _, f := range s.fixtures {
		want := s.Supply(f.GetAPIVersion(), f.GetKind(), namespace, f.GetName(), f.DeepCopy().Object)
		if s.ours(f.objects, s.Map(namespace), f.GetName()).compare(want) == (difference{}) {
			continue
		}
		if _, err := f.objects.apply(ctx, want.Object); err != nil {
			return fmt.Errorf("the operator's %s %s: %w", f.GetKind(), f.GetName(), refusal(f.objects, want.Object, err))
		}
	}
	return nil
}
