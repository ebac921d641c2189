package workspace

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

// The resources by which a workspace's Pods are reached.
var (
	Services        = corev1.SchemeGroupVersion.WithResource(kinds.Services)
	NetworkPolicies = networkingv1.SchemeGroupVersion.WithResource("networkpolicies")
	Ingresses       = networkingv1.SchemeGroupVersion.WithResource("ingresses")
)

// Caches are the caches of the cluster. All workspaces share one watch of each resource, and each gets a View of its part.
type Caches struct {
	Server  *connect.Server
	Options *config.Options
	Wanted  func() resources.Set
	// Serves reports whether an origin may be that of one of the agent's workspaces.
	Serves func(origin string) bool
	// NotePod and NoteIngress return what is kept of every Pod and Ingress in the cluster.
	NotePod, NoteIngress func(*watch.Object) []string
	// Start runs a new cache until the context ends.
	Start func(context.Context, apply.Client)

	// only is the one workspace of an agent that keeps namespaces' names.
	only atomic.Pointer[Scope]

	mu      sync.Mutex
	running map[cacheID]*cache
}

// cacheID has an origin only where the agent may watch no more than that workspace's namespaces.
type cacheID struct {
	resource schema.GroupVersionResource
	origin   string
	whole    bool
}

type cache struct {
	apply.Client
	users int
	stop  context.CancelFunc
}

// view returns a workspace's part of a cache, which runs until the contexts of all its users have ended.
func (c *Caches) view(ctx context.Context, scope *Scope, resource schema.GroupVersionResource) View {
	id := cacheID{resource: resource}
	if c.Options.ExistingNamespaces {
		id.origin = scope.mapper.Origin
	}
	c.only.Store(scope)
	return c.confine(c.use(ctx, id, c.config(scope, resource)), scope)
}

// Whole returns the cache of a cluster-scoped resource, all of whose objects any workspace may come to see.
func (c *Caches) Whole(ctx context.Context, resource schema.GroupVersionResource) apply.Client {
	return c.use(ctx, cacheID{resource: resource, whole: true}, watch.Config{})
}

func (c *Caches) use(ctx context.Context, id cacheID, config watch.Config) apply.Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running == nil {
		c.running = map[cacheID]*cache{}
	}
	shared := c.running[id]
	if shared == nil {
		watching, stop := context.WithCancel(context.WithoutCancel(ctx))
		shared = &cache{Client: NewClient(c.Server, id.resource, config), stop: stop}
		c.running[id] = shared
		c.Start(watching, shared.Client)
	}
	shared.users++
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if shared.users--; shared.users == 0 {
			shared.stop()
			delete(c.running, id)
		}
	})
	return shared.Client
}

// uncached returns a View that can only send requests.
func (c *Caches) uncached(scope *Scope, resource schema.GroupVersionResource) View {
	return c.confine(NewClient(c.Server, resource, watch.Config{Partition: c.partition}), scope)
}

func (c *Caches) confine(client apply.Client, scope *Scope) View {
	return View{client.Part(c.partition(scope.mapper.Map("any"), "")), scope}
}

// partition returns the origin with which the name of an object's namespace ends.
func (c *Caches) partition(namespace, name string) string {
	if c.Options.NamespaceMapping == config.MappingSame {
		return ""
	}
	_, suffix, _ := origin.Split(cmp.Or(namespace, name))
	return suffix
}

func (c *Caches) config(scope *Scope, resource schema.GroupVersionResource) watch.Config {
	cfg, by := watch.Config{Selector: api.LabelOrigin, Partition: c.partition}, inNamespace
	switch wanted, _ := c.Wanted().Get(resource.GroupResource().String()); {
	case resource == Namespaces && c.Options.ExistingNamespaces:
		cfg.Selector, by = "", byName
	case resource == Pods || resource == Autoscalers || resource == Events || wanted.Mirrored:
		// What the cluster's own controllers make has no origin label.
		cfg.Selector, cfg.Trim = "", c.trim
	case resource == Services || resource == NetworkPolicies || resource == Ingresses:
		// Isolation depends on all of these, whoever has made them.
		cfg.Selector, cfg.Trim = "", c.trim
	case resource == Secrets || resource == ConfigMaps:
		cfg.MetadataOnly = true // One page of a list could have hundreds of megabytes.
	case wanted.Synced:
		cfg.Trim = c.trim
	}
	switch resource {
	case Pods:
		cfg.Note = c.NotePod
	case Ingresses:
		cfg.Note = c.NoteIngress
	}
	if c.Options.ExistingNamespaces {
		cfg.Scopes = scopes(scope.only, func(name string) watch.Scope { return by(scope.mapper.Map(name)) })
	}
	return cfg
}

// trim keeps the content of objects in the namespaces of this agent's workspaces only.
func (c *Caches) trim(o *watch.Object) *watch.Object {
	if only := c.only.Load(); c.Serves(c.partition(o.Namespace, "")) || c.Serves(OriginOf(o)) ||
		only.mapper.Same && only.upstream.Get("", o.Namespace) != nil {
		return o
	}
	return o.Metadata()
}
