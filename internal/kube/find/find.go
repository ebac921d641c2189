// Package find lists the metadata of objects of many resources, without a cache.
package find

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// Object names one object.
type Object struct {
	Resource schema.GroupVersionResource
	metav1.ObjectMeta
}

func (o Object) String() string {
	return strings.TrimPrefix(o.Namespace+"/", "/") + o.Resource.GroupResource().String() + "/" + o.Name
}

// Anywhere returns a server's namespaced objects, of whatever resource, that match a selector and a test.
func Anywhere(ctx context.Context, server *connect.Server, selector string, match func(*metav1.ObjectMeta) bool) ([]Object, error) {
	resources, err := Listable(ctx, server)
	if err != nil {
		return nil, err
	}
	return In(ctx, server, resources, selector, match)
}

// All returns the objects of some resources that match a selector.
func All(ctx context.Context, server *connect.Server, selector string, resources ...schema.GroupVersionResource) ([]Object, error) {
	return In(ctx, server, resources, selector, func(*metav1.ObjectMeta) bool { return true })
}

// In is Anywhere in some resources. A resource that is not served has no Objects.
func In(ctx context.Context, server *connect.Server, resources []schema.GroupVersionResource, selector string, match func(*metav1.ObjectMeta) bool) ([]Object, error) {
	var found []Object
	for _, resource := range resources {
		for options := (metav1.ListOptions{LabelSelector: selector, Limit: 500}); ; {
			page, err := server.Metadata.Resource(resource).List(ctx, options)
			if apierrors.IsNotFound(err) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("listing %s: %w", resource.GroupResource(), server.Explain(err))
			}
			for _, item := range page.Items {
				if match(&item.ObjectMeta) {
					found = append(found, Object{resource, item.ObjectMeta})
				}
			}
			if options.Continue = page.Continue; options.Continue == "" {
				break
			}
		}
	}
	slices.SortFunc(found, func(a, b Object) int { return strings.Compare(a.String(), b.String()) })
	return found, nil
}

// Listable returns a server's namespaced resources whose objects can be listed and deleted.
func Listable(ctx context.Context, server *connect.Server) ([]schema.GroupVersionResource, error) {
	client, err := discovery.NewDiscoveryClientForConfigAndClient(server.Config, server.HTTP)
	if err != nil {
		return nil, err
	}
	client.UseLegacyDiscovery = true // kcp's aggregated discovery leaves out Pods and Services.
	lists, err := client.ServerPreferredNamespacedResourcesWithContext(ctx)
	// A group that does not answer is an aggregated API server that is down, and those hold no workloads.
	if err != nil && (!discovery.IsGroupDiscoveryFailedError(err) || len(lists) == 0) {
		return nil, server.Explain(err)
	}
	// An API that is being deleted takes patches, but does not say so.
	set, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	return slices.Collect(maps.Keys(set)), err
}

// Filter returns the objects that are wanted.
func Filter(objects []Object, wanted func(Object) bool) []Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return !wanted(o) })
}

// DeleteAll deletes some objects, of which any may be gone already.
func DeleteAll(ctx context.Context, server *connect.Server, objects []Object) error {
	for _, o := range objects {
		err := server.Metadata.Resource(o.Resource).Namespace(o.Namespace).Delete(ctx, o.Name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting %s: %w", o, server.Explain(err))
		}
	}
	return nil
}
