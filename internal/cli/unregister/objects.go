package unregister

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

// object names one object on either side.
type object struct {
	resource schema.GroupVersionResource
	metav1.ObjectMeta
}

func (o object) String() string {
	return strings.TrimPrefix(o.Namespace+"/", "/") + o.resource.GroupResource().String() + "/" + o.Name
}

// search returns a server's namespaced objects, of whatever resource, that match a selector and a test.
func search(ctx context.Context, server *connect.Server, selector string, match func(*metav1.ObjectMeta) bool) ([]object, error) {
	resources, err := listable(ctx, server)
	if err != nil {
		return nil, err
	}
	return searchIn(ctx, server, resources, selector, match)
}

// listAll returns the objects of some resources that match a selector.
func listAll(ctx context.Context, server *connect.Server, selector string, resources ...schema.GroupVersionResource) ([]object, error) {
	return searchIn(ctx, server, resources, selector, func(*metav1.ObjectMeta) bool { return true })
}

// searchIn is search in some resources. A resource that is not served has no objects.
func searchIn(ctx context.Context, server *connect.Server, resources []schema.GroupVersionResource, selector string, match func(*metav1.ObjectMeta) bool) ([]object, error) {
	var found []object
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
					found = append(found, object{resource, item.ObjectMeta})
				}
			}
			if options.Continue = page.Continue; options.Continue == "" {
				break
			}
		}
	}
	slices.SortFunc(found, func(a, b object) int { return strings.Compare(a.String(), b.String()) })
	return found, nil
}

// listable returns a server's namespaced resources whose objects can be listed and deleted.
func listable(ctx context.Context, server *connect.Server) ([]schema.GroupVersionResource, error) {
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

func filter(objects []object, wanted func(object) bool) []object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return !wanted(o) })
}

func deleteAll(ctx context.Context, server *connect.Server, objects []object) error {
	for _, o := range objects {
		err := server.Metadata.Resource(o.resource).Namespace(o.Namespace).Delete(ctx, o.Name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting %s: %w", o, server.Explain(err))
		}
	}
	return nil
}
