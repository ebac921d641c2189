package resources

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

// clusterScoped are Kubernetes' own resources that --serve-only and --show are for, and that the built-in catalog lacks.
var clusterScoped = []catalog.API{
	{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "nodes"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "ingressclasses"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "scheduling.k8s.io", Version: "v1", Resource: "priorityclasses"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "node.k8s.io", Version: "v1", Resource: "runtimeclasses"}},
	{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumes"}},
}

// Offline returns the resources that are known without asking a cluster.
func Offline() *catalog.Catalog { return catalog.Builtin().With(clusterScoped...) }

// qualified matches PLURAL.GROUP and PLURAL.VERSION.GROUP. The group of a custom resource has a dot.
var qualified = regexp.MustCompile(`^([a-z0-9-]+)\.(?:v\d+(?:(?:alpha|beta)\d+)?\.)?([a-z0-9-]+(?:\.[a-z0-9-]+)+)$`)

// OrFullName returns a Lookup that also accepts a full name which it does not know. Such a name is enough to grant rights by.
func (lookup Lookup) OrFullName(options config.Options) Lookup {
	return func(name string) (catalog.API, error) {
		found, err := lookup(name)
		if parts := qualified.FindStringSubmatch(strings.TrimSpace(name)); errors.Is(err, catalog.ErrUnknown) && parts != nil {
			return catalog.API{GroupVersionResource: schema.GroupVersionResource{Group: parts[2], Resource: parts[1]}, Namespaced: !slices.Contains(options.Show, name)}, nil
		}
		return found, err
	}
}
