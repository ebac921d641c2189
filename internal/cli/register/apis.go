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

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// apis are the cluster's resources, as far as register can know them.
type apis struct {
	served *catalog.Catalog
	// source is nil unless the cluster was asked.
	source *publish.Source
	// publishing says that the agent is narrowed and may not publish APIs, so that a guess is not enough.
	publishing bool
	// shown are the names that must be of cluster-scoped resources.
	shown []string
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

// asksCluster is false by default: the current context of whoever registers is as likely to be kcp.
func (r *Request) asksCluster() bool { return r.ToKubeconfig != "" || r.ToContext != "" }

func (r *Request) findAPIs(ctx context.Context) (found apis, err error) {
	found = apis{served: catalog.Builtin().With(clusterScoped...), publishing: len(r.Namespaces) > 0, shown: r.Show}
	if !r.asksCluster() {
		return found, nil
	}
	cluster, err := connect.Open(r.clusterSource())
	if err != nil {
		return found, err
	}
	context.AfterFunc(ctx, cluster.Close)
	if found.served, err = catalog.Discover(ctx, cluster.Config, cluster.HTTP); err != nil {
		return found, cluster.Explain(err)
	}
	found.source, err = publish.NewSource(cluster.Config, cluster.HTTP)
	return found, err
}

func (r *Request) findNeeds(apis apis, workspaces []*registered) (rights.Needs, error) {
	needs := rights.Needs{Options: r.Options, Set: resources.Resolve(apis.byName, r.Options), Default: r.Default}
	err := needs.Err()
	for _, w := range workspaces {
		err = cmp.Or(err, needs.Keep(apis.byKind, r.WithDefaults(w.Policy)))
	}
	for _, policy := range r.agent.Idle() {
		err = cmp.Or(err, needs.Keep(apis.byKind, r.WithDefaults(policy)))
	}
	return needs, err
}

// qualified matches PLURAL.GROUP and PLURAL.VERSION.GROUP. The group of a custom resource has a dot.
var qualified = regexp.MustCompile(`^([a-z0-9-]+)\.(?:v\d+(?:(?:alpha|beta)\d+)?\.)?([a-z0-9-]+(?:\.[a-z0-9-]+)+)$`)

// byName takes a full name that cannot be looked up at its word.
func (a apis) byName(name string) (catalog.API, error) {
	found, err := a.served.Resolve(name)
	switch parts := qualified.FindStringSubmatch(strings.TrimSpace(name)); {
	case err == nil:
		return found, nil
	case errors.Is(err, catalog.ErrUnknown) && parts != nil && !a.publishing:
		return catalog.API{GroupVersionResource: schema.GroupVersionResource{Group: parts[2], Resource: parts[1]}, Namespaced: !slices.Contains(a.shown, name)}, nil
	case a.source == nil:
		return found, fmt.Errorf("resource %q is not built in: write it as PLURAL.GROUP, such as rollouts.argoproj.io, or give --to-kubeconfig to look it up", name)
	}
	return found, fmt.Errorf("cluster: %w", err)
}

// byKind takes the usual plural for a kind that cannot be looked up.
func (a apis) byKind(name string) (catalog.API, error) {
	if found, err := a.served.Resolve(name); err == nil {
		return found, nil
	}
	kind, _ := schema.ParseKindArg(name)
	if kind == nil {
		kind = &schema.GroupVersionKind{Kind: name}
	}
	resource, _ := meta.UnsafeGuessKindToResource(*kind)
	return catalog.API{GroupVersionResource: resource, Namespaced: true}, nil
}
