package publish

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

// Source reads definitions from the cluster, once for all workspaces. It is safe for concurrent use.
type Source struct {
	cluster server
	cache   atomic.Pointer[cache]
}

// cache is replaced whole, so that a read which began before Invalidate cannot leave its result behind.
type cache struct {
	offers      memo[schema.GroupResource, offer]
	definitions memo[schema.GroupVersionResource, definition]
	merging     memo[build, merging]

	mu sync.Mutex
	// openAPI is weak: it is large, and of use only while definitions are being made.
	openAPI weak.Pointer[memo[schema.GroupVersion, document]]
}

func (c *cache) documents() *memo[schema.GroupVersion, document] {
	c.mu.Lock()
	defer c.mu.Unlock()
	documents := c.openAPI.Value()
	if documents == nil {
		documents = &memo[schema.GroupVersion, document]{}
		c.openAPI = weak.Make(documents)
	}
	return documents
}

// offer is what the cluster has of one resource.
type offer struct {
	api catalog.API
	// custom says that a CRD defines it, and paths holds that CRD's PodSpec annotation.
	custom bool
	paths  []string
}

// NewSource returns a Source for the cluster that cfg names.
func NewSource(cfg *rest.Config, hc *http.Client) (*Source, error) {
	cluster, err := newServer("in the cluster", cfg, hc)
	if err != nil {
		return nil, err
	}
	s := &Source{cluster: cluster}
	s.Invalidate()
	return s, nil
}

// Invalidate forgets all that was read, for when the cluster's APIs may have changed.
func (s *Source) Invalidate() { s.cache.Store(&cache{}) }

func (s *Source) offer(ctx context.Context, a catalog.API) (offer, error) {
	if !strings.Contains(a.Group, ".") {
		return offer{api: a}, nil // Kubernetes allows no CRD in such a group.
	}
	o, err := s.cache.Load().offers.get(ctx, a.GroupResource(), func() (offer, error) {
		crd, err := s.cluster.readCRDMetadata(ctx, catalog.CRDName(a.GroupResource()))
		if apierrors.IsForbidden(err) && catalog.Native(a.Group) {
			return offer{}, nil
		}
		return offer{custom: crd != nil, paths: pathAnnotation(crd)}, err
	})
	o.api = a
	return o, err
}

// define returns the definition to publish. version is the one that upstream has already, if any.
func (s *Source) define(ctx context.Context, o offer, version string) (definition, error) {
	if version == "" && !o.custom {
		version = o.api.Version
	}
	c := s.cache.Load()
	return c.definitions.get(ctx, o.api.GroupResource().WithVersion(version), func() (definition, error) {
		if o.custom {
			return s.defineCustom(ctx, catalog.CRDName(o.api.GroupResource()), version)
		}
		return s.defineBuiltin(ctx, c, o.api, version)
	})
}

func (s *Source) defineCustom(ctx context.Context, name, version string) (definition, error) {
	crd, err := s.cluster.readCRD(ctx, name)
	if err != nil {
		return definition{}, err
	}
	if crd == nil {
		return definition{}, fmt.Errorf("%s %s: %w", name, s.cluster.side, ErrDeleting)
	}
	return newDefinition(fromCRD, customSpec(crd, version), crd.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation])
}

func (s *Source) defineBuiltin(ctx context.Context, c *cache, a catalog.API, version string) (definition, error) {
	a, err := s.describe(ctx, a, version)
	if err != nil {
		return definition{}, err
	}
	documents := c.documents()
	defer runtime.KeepAlive(documents) // for the other resources of this group
	doc, err := documents.get(ctx, a.GroupVersion(), func() (document, error) { return s.cluster.readOpenAPI(ctx, a.GroupVersion()) })
	if err != nil {
		return definition{}, err
	}
	spec, err := builtinSpec(a, doc)
	if err != nil {
		return definition{}, err
	}
	return newDefinition(fromOpenAPI, spec, "")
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
