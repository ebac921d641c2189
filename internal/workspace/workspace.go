// Package workspace holds what the controllers of one workspace share: the caches of both servers, and a few
// small types with one job each. The controllers are the packages below. None imports another. Each gathers facts
// from the caches, asks a function of package plan, and carries out the action.
//
// An original is an object in the workspace, and its copy is the one that the agent applies in the cluster. A
// child is one that the cluster's controllers make of a copy, and its mirror shows it in the workspace.
// Namespaces go by their upstream names everywhere, and only a View knows the cluster's.
package workspace

import (
	"context"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/metrics"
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

// Config is what a Workspace is made from.
type Config struct {
	Options    *config.Options
	Translator *translate.Translator
	Target     *Target
	// Server is the workspace, whose LogicalCluster has the UID. Caches are the cluster's.
	UID    types.UID
	Server *connect.Server
	Caches *Caches
	// Wanted returns the resources that the settings name, as the cluster serves them now.
	Wanted  func() resources.Set
	Metrics *metrics.Metrics
	Notices *notice.Board
	Gaps    *Gaps
	Empty   *Empty
	Log     klog.Logger
	// Heard is told when each heartbeat that kcp has taken was sent.
	Heard func(time.Time)
	// End stops all controllers, when the workspace or its SyncTarget is no longer the same.
	End func(error)
}

// LogListFailure is a listener for the lists of upstream's caches.
func (c Config) LogListFailure(err error) {
	// The first lists of a new CRD get 429, and those of a deleted one 404 until it has been published again.
	if err != nil && !apierrors.IsTooManyRequests(err) && !apierrors.IsNotFound(err) {
		c.Notices.Post(c.Server.Explain(err))
	}
}

// Workspace is the list of what its controllers share. A controller's constructor takes the parts that it needs.
type Workspace struct {
	Config
	Upstream struct{ Namespaces, Accounts, CRDs apply.Client }
	Cluster  struct {
		Namespaces, Pods, Autoscalers View
		// Claims has no cache. It reaches them whether or not they sync.
		Claims View
	}

	Scope     *Scope
	Resources *Resources
	Health    *Health
	Confirm   *Confirm
	Applier   *Applier
	Guards    *Guards
	Lineage   *Lineage
	Deletions *Deletions
	Needs     *Needs
	Usage     *Usage
	Orphans   *Orphans
	Failures  *Failures
	Remarks   *Remarks
	Backlog   *Backlog
	Fleet     *Fleet
	Moves     *Moves
}

// NewWorkspace sends nothing upstream. The cluster's caches that it uses run until the context ends.
func NewWorkspace(ctx context.Context, c Config) *Workspace {
	w := &Workspace{Config: c, Needs: &Needs{}, Orphans: &Orphans{log: c.Log}, Failures: &Failures{log: c.Log, metrics: c.Metrics}, Remarks: &Remarks{byRef: map[Ref][]remark{}}}
	w.Guards, w.Backlog, w.Moves, w.Fleet = &Guards{}, &Backlog{}, &Moves{}, NewFleet(ctx, c)
	served := c.Options.Namespaces
	w.Upstream.Namespaces = NewClient(c.Server, Namespaces, watch.Config{Scopes: namespaceScopes(served)})
	w.Upstream.Accounts = NewClient(c.Server, ServiceAccounts, watch.Config{Scopes: scopes(served, inNamespace)})
	w.Upstream.CRDs = NewClient(c.Server, CRDs, watch.Config{
		MetadataOnly: true, Scopes: CRDScopes(c.Wanted(), len(served) > 0, true),
		Note: func(o *watch.Object) []string { return []string{o.Text("metadata.generation")} },
	})
	w.Scope = &Scope{mapper: c.Translator.Mapper, only: served, upstream: w.Upstream.Namespaces.Store}

	w.Cluster.Namespaces = c.Caches.View(ctx, w.Scope, Namespaces)
	w.Cluster.Pods = c.Caches.View(ctx, w.Scope, Pods)
	w.Cluster.Autoscalers = c.Caches.View(ctx, w.Scope, Autoscalers)
	w.Cluster.Claims = c.Caches.Uncached(w.Scope, Claims)

	w.Resources = &Resources{wanted: c.Wanted, running: map[string]*Resource{}, errs: map[string]error{}}
	w.Health = &Health{resources: w.Resources, namespaces: w.Upstream.Namespaces.Store}
	w.Confirm = &Confirm{server: c.Server, namespaces: w.Upstream.Namespaces, needs: w.Needs, narrowed: len(served) > 0, end: c.End, workspace: c.UID}
	w.Applier = &Applier{translator: c.Translator, namespaces: w.Cluster.Namespaces, operators: c.Options.ExistingNamespaces}
	w.Lineage = &Lineage{resources: w.Resources, target: c.Translator.Target}
	w.Deletions = &Deletions{
		Options: newDeletionOptions(c.Translator.Target), resources: w.Resources, namespaces: w.Cluster.Namespaces, remarks: w.Remarks,
		origin: c.Translator.Origin,
	}
	w.Usage = &Usage{resources: w.Resources, pods: w.Cluster.Pods, needs: w.Needs}
	return w
}

// NewClient returns one whose cache keeps the agent's marks.
func NewClient(server *connect.Server, resource schema.GroupVersionResource, config watch.Config) apply.Client {
	config.Endpoint = watch.Endpoint{Resource: resource, Marks: marks}
	return apply.New(server, config)
}
