package harness

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
)

// resources finds a server's resources, also those that appear during a test.
type resources struct {
	mapper meta.RESTMapper
}

func newResources(config *rest.Config) (*resources, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	// kcp's aggregated discovery leaves out the CRDs of the core group.
	client.UseLegacyDiscovery = true
	cached := memory.NewMemCacheClient(client)
	return &resources{restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(cached), cached, nil)}, nil
}

func (r *resources) byName(name string) (*meta.RESTMapping, error) {
	resource := schema.ParseGroupResource(name).WithVersion("")
	kind, err := r.mapper.KindFor(resource)
	if meta.IsNoMatchError(err) {
		meta.MaybeResetRESTMapper(r.mapper)
		kind, err = r.mapper.KindFor(resource)
	}
	if err != nil {
		return nil, err
	}
	return r.byKind(kind)
}

func (r *resources) byKind(kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	mapping, err := r.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		meta.MaybeResetRESTMapper(r.mapper)
		return r.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	return mapping, err
}
