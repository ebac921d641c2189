// Package catalog lists the resources that a server serves, and finds one by any name that kubectl takes.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// API is one resource in one version: the server's preferred one, unless its name asked for another.
type API struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool

	Singular   string
	ShortNames []string
	Categories []string
	// Status and Scale say which subresources this version has.
	Status, Scale bool
	// Versions lists every version in which the resource is served, the preferred one first.
	Versions []string
}

// Catalog is what one server served at one moment. It never changes, and so is safe for concurrent use.
type Catalog struct {
	// apis has an entry for each version of each resource, in the server's order of preference.
	apis []API
	// broken holds the group versions that the server names but could not describe.
	broken []schema.GroupVersion
}

// Discover asks a server what it serves. A group that does not answer, as when an aggregated API server is
// down, is no error here: Resolve reports it for the names that it could affect.
func Discover(ctx context.Context, cfg *rest.Config, hc *http.Client) (*Catalog, error) {
	client, err := discovery.NewDiscoveryClientForConfigAndClient(cfg, hc)
	if err != nil {
		return nil, fmt.Errorf("discovering the APIs of %s: %w", cfg.Host, err)
	}
	groups, lists, err := client.ServerGroupsAndResourcesWithContext(ctx)
	var partial *discovery.ErrGroupDiscoveryFailed
	if err != nil && !errors.As(err, &partial) {
		return nil, fmt.Errorf("discovering the APIs of %s: %w", cfg.Host, err)
	}
	// kcp leaves CRDs of the core group out of aggregated discovery.
	core, err := client.ServerResourcesForGroupVersionWithContext(ctx, "v1")
	if err != nil {
		return nil, fmt.Errorf("discovering the APIs of %s: %w", cfg.Host, err)
	}

	c := assemble(groups, append(lists, core))
	if partial != nil {
		for gv := range partial.Groups {
			c.broken = append(c.broken, gv)
		}
		slices.SortFunc(c.broken, func(a, b schema.GroupVersion) int { return strings.Compare(a.String(), b.String()) })
	}
	return c, nil
}

// Native reports whether Kubernetes itself defines the group.
func Native(group string) bool { return scheme.Scheme.IsGroupRegistered(group) }

// NewTyped returns an empty Go value for one of Kubernetes' own kinds, or nil for any other.
func NewTyped(kind schema.GroupVersionKind) runtime.Object {
	typed, _ := scheme.Scheme.New(kind) // The only error is that it is not registered.
	return typed
}

// assemble puts the lists in the order of the groups. Of two lists for one version, the later counts.
func assemble(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) *Catalog {
	resources := map[string][]metav1.APIResource{}
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	var apis []API
	for _, group := range groups {
		for _, version := range preferredFirst(group) {
			gv := schema.GroupVersion{Group: group.Name, Version: version}
			apis = append(apis, Describe(gv, resources[gv.String()])...)
		}
	}
	return newCatalog(apis)
}

func preferredFirst(group *metav1.APIGroup) []string {
	var versions []string
	for _, v := range group.Versions {
		if v.Version == group.PreferredVersion.Version {
			versions = slices.Insert(versions, 0, v.Version)
		} else {
			versions = append(versions, v.Version)
		}
	}
	return versions
}

// Describe turns the discovery document of one group version into APIs. It leaves Versions empty.
func Describe(gv schema.GroupVersion, resources []metav1.APIResource) []API {
	listed := map[string]bool{}
	for _, r := range resources {
		listed[r.Name] = true
	}
	var apis []API
	for _, r := range resources {
		if strings.Contains(r.Name, "/") {
			continue
		}
		if r.SingularName == "" {
			r.SingularName = strings.ToLower(r.Kind)
		}
		apis = append(apis, API{
			GroupVersionResource: gv.WithResource(r.Name),
			Kind:                 r.Kind,
			Namespaced:           r.Namespaced,
			Singular:             r.SingularName,
			ShortNames:           r.ShortNames,
			Categories:           r.Categories,
			Status:               listed[r.Name+"/status"],
			Scale:                listed[r.Name+"/scale"],
		})
	}
	return apis
}

func newCatalog(apis []API) *Catalog {
	versions := map[schema.GroupResource][]string{}
	for _, a := range apis {
		versions[a.GroupResource()] = append(versions[a.GroupResource()], a.Version)
	}
	for i, a := range apis {
		apis[i].Versions = slices.Clip(versions[a.GroupResource()])
	}
	return &Catalog{apis: apis}
}

// CRDName names the CRD that serves a resource. kcp spells the core group "core" there.
func CRDName(gr schema.GroupResource) string {
	if gr.Group == "" {
		return gr.Resource + ".core"
	}
	return gr.String()
}
