package resources

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/config"
)

// NamespaceObjects returns the objects that are kept in each of a workspace's namespaces in the cluster.
func NamespaceObjects(options config.Options, workspace config.Workspace) ([]*unstructured.Unstructured, error) {
	manifests := workspace.Objects
	if !options.ExistingNamespaces {
		// With this, a PodSpec that no path covers gets a token of the cluster only by asking for one.
		manifests = append([]config.Manifest{{
			"apiVersion": "v1", "kind": "ServiceAccount", "metadata": map[string]any{"name": "default"}, "automountServiceAccountToken": false,
		}}, manifests...)
	}
	var objects []*unstructured.Unstructured
	for _, manifest := range manifests {
		u, err := manifest.Object()
		if err != nil {
			return nil, err
		}
		// A later object of one name, such as the operator's own default ServiceAccount, replaces an earlier.
		objects = append(slices.DeleteFunc(objects, func(earlier *unstructured.Unstructured) bool {
			return earlier.GetName() == u.GetName() && earlier.GroupVersionKind().GroupKind() == u.GroupVersionKind().GroupKind()
		}), u)
	}
	return objects, nil
}

// Of returns the resource of one of those objects.
func Of(lookup Lookup, object *unstructured.Unstructured) (schema.GroupVersionResource, error) {
	kind := object.GroupVersionKind()
	name := kind.Kind
	if kind.Group != "" {
		name += "." + kind.Version + "." + kind.Group
	}
	found, err := lookup(name)
	if err == nil && !found.Namespaced {
		err = fmt.Errorf("%s is cluster-scoped, and only namespaced objects can be kept in each namespace: take it out", name)
	}
	return found.GroupVersionResource, err
}
