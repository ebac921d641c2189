// Package workspace gives every feature the same picture of one workspace: the caches of kcp and of the cluster, and the
// means to tell which objects in the cluster belong to the workspace. It holds no feature's state.
//
// An original is an object in the workspace, and its copy is the object that the agent applies in the cluster. A
// child is an object that the cluster's controllers make from a copy, and its mirror shows the child in the workspace.
// Namespaces go by their upstream names everywhere, and only a View knows their names in the cluster.
package workspace

import (
	"context"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// The resources that the agent uses whatever it syncs.
var (
	Namespaces      = corev1.SchemeGroupVersion.WithResource(kinds.Namespaces)
	ServiceAccounts = corev1.SchemeGroupVersion.WithResource(kinds.ServiceAccounts)
	ConfigMaps      = corev1.SchemeGroupVersion.WithResource(kinds.ConfigMaps)
	Secrets         = corev1.SchemeGroupVersion.WithResource(kinds.Secrets)
	Claims          = corev1.SchemeGroupVersion.WithResource(kinds.Claims)
	Pods            = corev1.SchemeGroupVersion.WithResource(kinds.Pods)
	Events          = corev1.SchemeGroupVersion.WithResource(resources.Events.Resource)
	Autoscalers     = autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")
	CRDs            = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
)

// Ref names an object by its place upstream, whichever side it is on.
type Ref struct{ Resource, Namespace, Name string }

// Reserved reports whether it is a Secret or ConfigMap that the agent makes for itself.
func (r Ref) Reserved() bool {
	return (r.Resource == kinds.Secrets || r.Resource == kinds.ConfigMaps) && api.Reserved(r.Name)
}

// NamespaceRef names a Namespace.
func NamespaceRef(name string) Ref { return Ref{Resource: kinds.Namespaces, Name: name} }

// Views is what every feature knows of one workspace. None of its fields changes after New.
type Views struct {
	Options    *config.Options
	Translator *translate.Translator
	Target     *Target
	Scope      *Scope

	Upstream Upstream
	Cluster  Cluster
	// Resources has both servers' caches of each resource that syncs or is mirrored.
	Resources *Resources
	Health    *Health

	Lineage *Lineage
	Applier *Applier
}

// Upstream is the workspace in kcp.
type Upstream struct {
	Server *connect.Server
	// UID is the UID of the workspace's LogicalCluster.
	UID                        types.UID
	Namespaces, Accounts, CRDs apply.Client
}

// Cluster is the workspace's part of the physical cluster.
type Cluster struct {
	*Caches
	Namespaces, Pods View
	// Claims has no cache, and reaches claims whether or not they sync.
	Claims View

	scope *Scope
}

// View returns the workspace's part of the cache of a resource. The cache runs until the contexts of all its users have ended.
func (c Cluster) View(ctx context.Context, resource schema.GroupVersionResource) View {
	return c.view(ctx, c.scope, resource)
}

// Config says which workspace and which cluster New is to join.
type Config struct {
	Translator *translate.Translator
	Target     *Target
	UID        types.UID
	Caches     *Caches
	// Notices gets the failures of upstream's lists.
	Notices *notice.Board
}

// New returns the Views of a workspace. It sends nothing upstream until Start. The cluster's caches run until the context ends.
func New(ctx context.Context, c Config) *Views {
	options, server := c.Caches.Options, c.Target.Client.Server
	only := options.Namespaces
	upstream := Upstream{
		Server: server, UID: c.UID,
		Namespaces: NewClient(server, Namespaces, watch.Config{Scopes: namespaceScopes(only)}),
		Accounts:   NewClient(server, ServiceAccounts, watch.Config{Scopes: scopes(only, inNamespace)}),
		CRDs: NewClient(server, CRDs, watch.Config{
			MetadataOnly: true, Scopes: CRDScopes(c.Caches.Wanted(), len(only) > 0, true),
			Note: func(o *watch.Object) []string { return []string{o.Text("metadata.generation")} },
		}),
	}
	scope := &Scope{
		Narrow: len(only) > 0, OperatorsNamespaces: options.ExistingNamespaces,
		mapper: c.Translator.Mapper, only: only, upstream: upstream.Namespaces.Store,
	}
	cluster := Cluster{Caches: c.Caches, scope: scope, Claims: c.Caches.uncached(scope, Claims)}
	cluster.Namespaces, cluster.Pods = cluster.View(ctx, Namespaces), cluster.View(ctx, Pods)

	running := &Resources{Wanted: c.Caches.Wanted, running: map[string]*Resource{}, errs: map[string]error{}}
	health := &Health{resources: running, upstream: upstream, notices: c.Notices}
	health.Require(ctx, upstream.Namespaces, upstream.Accounts, c.Target.Client, cluster.Namespaces.Client, cluster.Pods.Client)
	health.Follow(ctx, upstream.CRDs)
	return &Views{
		Options: options, Translator: c.Translator, Target: c.Target, Scope: scope,
		Upstream: upstream, Cluster: cluster, Resources: running, Health: health,
		Lineage: &Lineage{resources: running, target: c.Target.Name},
		Applier: &Applier{translator: c.Translator, namespaces: cluster.Namespaces, operators: scope.OperatorsNamespaces},
	}
}

// Start runs upstream's caches until the context ends. It returns when upstream's Namespaces have been listed, since a View needs
// them to give an object its upstream namespace.
func (v *Views) Start(ctx context.Context) error {
	v.Target.Client.OnChange(ctx, v.Target.Changed)
	for _, cache := range []apply.Client{v.Upstream.Namespaces, v.Upstream.Accounts, v.Upstream.CRDs, v.Target.Client} {
		cache.Start(ctx)
	}
	return wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		err := v.Upstream.Namespaces.Listed("")
		if connect.Unpermitted(err) {
			return false, v.Upstream.Namespaces.Err(func(string) bool { return false })
		}
		return err == nil, nil
	})
}

// NewClient returns one whose cache keeps the agent's marks.
func NewClient(server *connect.Server, resource schema.GroupVersionResource, config watch.Config) apply.Client {
	config.Endpoint = watch.Endpoint{Resource: resource, Marks: marks}
	return apply.New(server, config)
}
