package register

import (
	"cmp"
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
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// apis are the resources that the agent's settings name, as far as register can know them.
type apis struct {
	// needs has those resources, and so the agent's rights.
	needs rights.Needs
	// source is nil unless the cluster was asked.
	source *publisher.Source
}

// resolver looks resources up in the cluster, or without the cluster among Kubernetes' own.
type resolver struct {
	config.Options
	catalog      *catalog.Catalog
	askedCluster bool
}

// clusterScoped are Kubernetes' own resources that --serve-only and --show are for, and that the built-in catalog lacks.
var clusterScoped = []catalog.API{
	{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "nodes"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "ingressclasses"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "scheduling.k8s.io", Version: "v1", Resource: "priorityclasses"}},
	{GroupVersionResource: schema.GroupVersionResource{Group: "node.k8s.io", Version: "v1", Resource: "runtimeclasses"}},
	{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumes"}},
}

func (r *registrar) findAPIs(ctx context.Context) (found apis, err error) {
	lookUp := resolver{Options: r.agent.Options, catalog: catalog.Builtin().With(clusterScoped...), askedCluster: r.cluster != nil}
	if r.cluster != nil {
		if lookUp.catalog, err = catalog.Discover(ctx, r.cluster.Config, r.cluster.HTTP); err != nil {
			return found, r.cluster.Explain(err)
		}
		found.source = publisher.NewSource(r.cluster.REST)
	}
	found.needs = rights.Needs{Options: r.agent.Options, Set: resources.Resolve(lookUp.byName, r.agent.Options)}
	err = found.needs.Err()
	// The empty policy stands for the workspaces that have no settings of their own.
	for _, policy := range slices.Concat([]config.Workspace{{}}, r.agent.Workspaces) {
		err = cmp.Or(err, found.needs.Keep(lookUp.byKind, r.agent.WithDefaults(policy)))
	}
	return found, err
}

// qualified matches PLURAL.GROUP and PLURAL.VERSION.GROUP. The group of a custom resource has a dot.
var qualified = regexp.MustCompile(`^([a-z0-9-]+)\.(?:v\d+(?:(?:alpha|beta)\d+)?\.)?([a-z0-9-]+(?:\.[a-z0-9-]+)+)$`)

// byName accepts a full name that it cannot look up, unless the agent is narrowed: register must then publish the resource.
func (r resolver) byName(name string) (catalog.API, error) {
	found, err := r.catalog.Resolve(name)
	switch parts := qualified.FindStringSubmatch(strings.TrimSpace(name)); {
	case err == nil:
		return found, nil
	case errors.Is(err, catalog.ErrUnknown) && parts != nil && len(r.Namespaces) == 0:
		return catalog.API{GroupVersionResource: schema.GroupVersionResource{Group: parts[2], Resource: parts[1]}, Namespaced: !slices.Contains(r.Show, name)}, nil
	case !r.askedCluster:
		return found, fmt.Errorf("resource %q is not built in: write it as PLURAL.GROUP, such as rollouts.argoproj.io, or give --to-kubeconfig to look it up", name)
	}
	return found, fmt.Errorf("cluster: %w", err)
}

// byKind takes the usual plural for a kind that cannot be looked up.
func (r resolver) byKind(name string) (catalog.API, error) {
	if found, err := r.catalog.Resolve(name); err == nil {
		return found, nil
	}
	kind, _ := schema.ParseKindArg(name)
	if kind == nil {
		kind = &schema.GroupVersionKind{Kind: name}
	}
	resource, _ := meta.UnsafeGuessKindToResource(*kind)
	return catalog.API{GroupVersionResource: resource, Namespaced: true}, nil
}
