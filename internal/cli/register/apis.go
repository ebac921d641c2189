package register

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
	// lookup finds a resource by any of its names.
	lookup resources.Lookup
}

// resolver looks resources up in the cluster, or without the cluster among Kubernetes' own.
type resolver struct {
	config.Options
	catalog      *catalog.Catalog
	askedCluster bool
}

func (r *registrar) findAPIs(ctx context.Context) (found apis, err error) {
	lookUp := resolver{Options: r.agent.Options, catalog: resources.Offline(), askedCluster: r.cluster != nil}
	if r.cluster != nil {
		if lookUp.catalog, err = catalog.Discover(ctx, r.cluster.Config, r.cluster.HTTP); err != nil {
			return found, r.cluster.Explain(err)
		}
		found.source = publisher.NewSource(r.cluster.REST)
	}
	found.lookup = lookUp.byName
	found.needs = rights.Needs{Options: r.agent.Options, Set: resources.Resolve(lookUp.byName, r.agent.Options)}
	err = found.needs.Err()
	// The empty policy stands for the workspaces that have no settings of their own.
	for _, policy := range slices.Concat([]config.Workspace{{}}, r.agent.Workspaces) {
		err = cmp.Or(err, found.needs.Keep(lookUp.byKind, r.agent.WithDefaults(policy)))
	}
	return found, err
}

// byName accepts a full name that it cannot look up, unless the agent is narrowed: register must then publish the resource.
func (r resolver) byName(name string) (catalog.API, error) {
	lookup := resources.Lookup(r.catalog.Resolve)
	if len(r.Namespaces) == 0 {
		lookup = lookup.OrFullName(r.Options)
	}
	found, err := lookup(name)
	switch {
	case err == nil:
		return found, nil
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
