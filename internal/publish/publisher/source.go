package publisher

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/publish/crds"
)

// Source reads definitions from the cluster, once for all workspaces. It is safe for concurrent use.
type Source struct {
	cluster server
	cache   atomic.Pointer[cache]
}

// cache is replaced whole, so that a read which began before Invalidate cannot leave its result behind.
type cache struct {
	crds        memo[schema.GroupResource, clusterCRD]
	definitions memo[schema.GroupVersionResource, crds.Definition]
	mergesLists memo[build, bool]

	mu sync.Mutex
	// openAPI is weak: it is large, and of use only while definitions are being made.
	openAPI weak.Pointer[memo[schema.GroupVersion, crds.Document]]
}

func (c *cache) documents() *memo[schema.GroupVersion, crds.Document] {
	c.mu.Lock()
	defer c.mu.Unlock()
	documents := c.openAPI.Value()
	if documents == nil {
		documents = &memo[schema.GroupVersion, crds.Document]{}
		c.openAPI = weak.Make(documents)
	}
	return documents
}

// clusterCRD is what the metadata of a resource's CRD in the cluster says. A built-in kind has the zero value.
type clusterCRD struct {
	exists bool
	// paths holds the value of api.AnnotationPodSpecPaths, if the CRD has that annotation.
	paths []string
}

// NewSource returns a Source that reads from a cluster.
func NewSource(cluster rest.Interface) *Source {
	s := &Source{cluster: server{side: "in the cluster", client: cluster}}
	s.Invalidate()
	return s
}

// Invalidate forgets all that was read, for when the cluster's APIs may have changed.
func (s *Source) Invalidate() { s.cache.Store(&cache{}) }

func (s *Source) crdOf(ctx context.Context, resource schema.GroupResource) (clusterCRD, error) {
	if !strings.Contains(resource.Group, ".") {
		return clusterCRD{}, nil // Kubernetes allows no CRD in such a group.
	}
	return s.cache.Load().crds.get(ctx, resource, func() (clusterCRD, error) {
		crd, err := s.cluster.readCRDMetadata(ctx, catalog.CRDName(resource))
		return clusterCRD{exists: crd != nil, paths: pathAnnotation(crd)}, err
	})
}

// Define returns the definition of a resource of the cluster. version is the one that upstream serves already, or empty.
func (s *Source) Define(ctx context.Context, a catalog.API, version string) (crds.Definition, error) {
	c := s.cache.Load()
	crd, err := s.crdOf(ctx, a.GroupResource())
	if err != nil {
		return crds.Definition{}, err
	}
	if version == "" && !crd.exists {
		version = a.Version
	}
	return c.definitions.get(ctx, a.GroupResource().WithVersion(version), func() (crds.Definition, error) {
		if crd.exists {
			return s.defineCustom(ctx, catalog.CRDName(a.GroupResource()), version)
		}
		return s.defineBuiltin(ctx, c, a, version)
	})
}

func (s *Source) defineCustom(ctx context.Context, name, version string) (crds.Definition, error) {
	crd, err := s.cluster.readCRD(ctx, name)
	if err != nil {
		return crds.Definition{}, err
	}
	if crd == nil {
		return crds.Definition{}, fmt.Errorf("%s %s: %w", name, s.cluster.side, ErrDeleting)
	}
	return crds.Custom(crd, version)
}

func (s *Source) defineBuiltin(ctx context.Context, c *cache, a catalog.API, version string) (crds.Definition, error) {
	a, err := s.describe(ctx, a, version)
	if err != nil {
		return crds.Definition{}, err
	}
	documents := c.documents()
	defer runtime.KeepAlive(documents) // The other resources of this group can then share the document.
	doc, err := documents.get(ctx, a.GroupVersion(), func() (doc crds.Document, err error) {
		err = s.cluster.readOpenAPI(ctx, a.GroupVersion(), &doc)
		return doc, err
	})
	if err != nil {
		return crds.Definition{}, err
	}
	return crds.Builtin(a, doc)
}

// describe returns a resource of the cluster in another of its versions, whose subresources may differ.
func (s *Source) describe(ctx context.Context, a catalog.API, version string) (catalog.API, error) {
	if version == a.Version {
		return a, nil
	}
	served, err := s.cluster.discover(ctx, schema.GroupVersion{Group: a.Group, Version: version})
	if err != nil {
		return catalog.API{}, err
	}
	other := named(served, a.Resource)
	if other == nil {
		return catalog.API{}, fmt.Errorf("the cluster no longer serves %s in version %s", a.GroupResource(), version)
	}
	return *other, nil
}
