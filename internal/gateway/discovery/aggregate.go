package discovery

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// parallelReads bounds what one answer asks of kcp at a time.
const parallelReads = 16

// AggregatedCore returns the core group in the aggregated form.
func (w Workspace) AggregatedCore(ctx context.Context) ([]apidiscoveryv2.APIGroupDiscovery, error) {
	resources, err := w.Resources(ctx, corev1.SchemeGroupVersion)
	return []apidiscoveryv2.APIGroupDiscovery{{Versions: []apidiscoveryv2.APIVersionDiscovery{aggregate(corev1.SchemeGroupVersion, resources)}}}, err
}

// AggregatedGroups returns every other group in that form. A version that cannot be read is marked as stale, so that
// clients do not take its resources for gone.
func (w Workspace) AggregatedGroups(ctx context.Context, memory *Memory) ([]apidiscoveryv2.APIGroupDiscovery, error) {
	groups, err := w.groupsInKCP(ctx)
	if err != nil {
		return nil, err
	}
	w = memory.recall(ctx, w)
	// This group comes last, so that the wait for the clusters overlaps the other reads. It drops out below if it is empty.
	if !hasGroup(groups, metricsVersion.Group) {
		groups = append(groups, groupOf(metricsVersion))
	}
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	all := make([]apidiscoveryv2.APIGroupDiscovery, len(groups))
	for i, group := range groups {
		all[i].Name, all[i].Versions = group.Name, make([]apidiscoveryv2.APIVersionDiscovery, len(group.Versions))
		for j, version := range group.Versions { // kcp lists the preferred version first, as this form must.
			reads.Go(func() error {
				all[i].Versions[j] = w.aggregatedVersion(ctx, schema.GroupVersion{Group: group.Name, Version: version.Version})
				return nil
			})
		}
	}
	_ = reads.Wait() // None returns an error.
	return withoutEmpty(all), nil
}

func (w Workspace) aggregatedVersion(ctx context.Context, gv schema.GroupVersion) apidiscoveryv2.APIVersionDiscovery {
	resources, err := w.Resources(ctx, gv)
	if err != nil {
		return apidiscoveryv2.APIVersionDiscovery{Version: gv.Version, Freshness: apidiscoveryv2.DiscoveryFreshnessStale}
	}
	return aggregate(gv, resources)
}

// withoutEmpty drops the versions that have no resource, such as that of a CRD which has just been deleted.
func withoutEmpty(groups []apidiscoveryv2.APIGroupDiscovery) []apidiscoveryv2.APIGroupDiscovery {
	for i := range groups {
		groups[i].Versions = slices.DeleteFunc(groups[i].Versions, func(v apidiscoveryv2.APIVersionDiscovery) bool {
			return len(v.Resources) == 0 && v.Freshness == apidiscoveryv2.DiscoveryFreshnessCurrent
		})
	}
	return slices.DeleteFunc(groups, func(g apidiscoveryv2.APIGroupDiscovery) bool { return len(g.Versions) == 0 })
}

// aggregate takes resources that are sorted by name, so that each comes before its subresources.
func aggregate(gv schema.GroupVersion, resources []metav1.APIResource) apidiscoveryv2.APIVersionDiscovery {
	version := apidiscoveryv2.APIVersionDiscovery{Version: gv.Version, Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent}
	places := map[string]int{}
	for _, r := range resources {
		kind := &metav1.GroupVersionKind{Group: gv.Group, Version: gv.Version, Kind: r.Kind}
		if r.Version != "" {
			kind.Group, kind.Version = r.Group, r.Version
		}
		name, subresource, _ := strings.Cut(r.Name, "/")
		if place, listed := places[name]; listed && subresource != "" {
			parent := &version.Resources[place]
			parent.Subresources = append(parent.Subresources, apidiscoveryv2.APISubresourceDiscovery{Subresource: subresource, ResponseKind: kind, Verbs: r.Verbs})
		} else if subresource == "" {
			places[name] = len(version.Resources)
			version.Resources = append(version.Resources, apidiscoveryv2.APIResourceDiscovery{
				Resource: name, SingularResource: r.SingularName, ResponseKind: kind, Scope: scopeOf(r),
				Verbs: r.Verbs, ShortNames: r.ShortNames, Categories: r.Categories,
			})
		}
	}
	return version
}

func scopeOf(r metav1.APIResource) apidiscoveryv2.ResourceScope {
	if r.Namespaced {
		return apidiscoveryv2.ScopeNamespace
	}
	return apidiscoveryv2.ScopeCluster
}
