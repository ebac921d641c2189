package register

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/publish"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// apis are the resources that the settings name.
type apis struct {
	synced, mirrored, served, kept []schema.GroupResource
	// published are read from source. There are none unless the agent is narrowed and may not publish them itself.
	published []catalog.API
	source    *publish.Source
}

// clusterScoped are Kubernetes' own resources that --serve-only names by default, and the built-in catalog lacks.
var clusterScoped = []catalog.API{
	{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "nodes"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "ingressclasses"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "scheduling.k8s.io", Version: "v1", Resource: "priorityclasses"}},
}

// asksCluster is false by default: the current context of whoever registers is as likely to be kcp.
func (r *Request) asksCluster() bool { return r.ToKubeconfig != "" || r.ToContext != "" }

func (r *Request) findAPIs(ctx context.Context, workspaces []*workspace) (found apis, err error) {
	served := catalog.Builtin().With(clusterScoped...)
	if r.asksCluster() {
		cluster, err := connect.Open(connect.Source{Side: connect.Cluster, Kubeconfig: r.ToKubeconfig, Context: r.ToContext})
		if err != nil {
			return found, err
		}
		if served, err = catalog.Discover(ctx, cluster.Config, cluster.HTTP); err != nil {
			return found, cluster.Explain(err)
		}
		if found.source, err = publish.NewSource(cluster.Config, cluster.HTTP); err != nil {
			return found, err
		}
	}
	names := slices.Clone(r.Resources)
	for _, kind := range r.Kinds {
		names = append(names, kind.Resource)
	}
	publishing := len(r.Namespaces) > 0
	if found.synced, err = found.resolve(served, names, true, publishing); err != nil {
		return found, err
	}
	if found.mirrored, err = found.resolve(served, r.Mirror, true, publishing); err != nil {
		return found, err
	}
	if found.served, err = found.resolve(served, r.ServeOnly, false, publishing); err != nil {
		return found, err
	}
	for _, w := range workspaces {
		if err := found.keep(served, r.WithDefaults(w.Policy).Objects); err != nil {
			return found, err
		}
	}
	return found, nil
}

// qualified matches PLURAL.GROUP and PLURAL.VERSION.GROUP. The group of a custom resource has a dot.
var qualified = regexp.MustCompile(`^([a-z0-9-]+)\.(?:v\d+(?:(?:alpha|beta)\d+)?\.)?([a-z0-9-]+(?:\.[a-z0-9-]+)+)$`)

// resolve looks names up, and notes their APIs if register is to publish them.
func (a *apis) resolve(served *catalog.Catalog, names []string, namespacedOnly, publishing bool) (resources []schema.GroupResource, _ error) {
	for _, name := range names {
		found, err := served.Resolve(name)
		switch parts := qualified.FindStringSubmatch(strings.TrimSpace(name)); {
		case errors.Is(err, catalog.ErrUnknown) && parts != nil && !publishing:
			found.Resource, found.Group = parts[1], parts[2]
		case err != nil && a.source == nil:
			return nil, fmt.Errorf("resource %q is not built in: write it as PLURAL.GROUP, such as rollouts.argoproj.io, or give --to-kubeconfig to look it up", name)
		case err != nil:
			return nil, fmt.Errorf("cluster: %w", err)
		case namespacedOnly && !found.Namespaced:
			return nil, fmt.Errorf("resource %s is cluster-scoped, and only namespaced resources sync: take it off the list", name)
		case publishing:
			a.publish(found)
		}
		resources = appendNew(resources, found.GroupResource())
	}
	return resources, nil
}

func (a *apis) publish(found catalog.API) {
	known := slices.ContainsFunc(a.published, func(other catalog.API) bool { return other.GroupResource() == found.GroupResource() })
	if !known && found.GroupResource() != rights.Events {
		a.published = append(a.published, found)
	}
}

// keep takes the usual plural for a kind that cannot be looked up.
func (a *apis) keep(served *catalog.Catalog, objects []config.Manifest) error {
	for _, manifest := range objects {
		u, err := manifest.Object()
		if err != nil {
			return err
		}
		kind := u.GroupVersionKind()
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		if found, err := served.Resolve(strings.TrimSuffix(kind.Kind+"."+kind.Group, ".")); err == nil {
			resource = found.GroupVersionResource
		}
		a.kept = appendNew(a.kept, resource.GroupResource())
	}
	return nil
}

func appendNew(list []schema.GroupResource, resource schema.GroupResource) []schema.GroupResource {
	if slices.Contains(list, resource) {
		return list
	}
	return append(list, resource)
}
