package apis

import (
	"context"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// workers are enough for all default resources at once. kcp takes seconds to serve a new CRD, which each would wait out in turn.
const workers = 32

// Publisher is as publish.Publisher.
type Publisher interface {
	Ensure(context.Context, catalog.API) (publish.Served, error)
	Refresh()
}

// Controller is that of one workspace. Its keys are the names of resources.
type Controller struct {
	*queue.Queue[string, Memo]
	// Guarded hears the name of each resource that is published without the schemas of its lists.
	Guarded watch.Listeners[string]
	// lifetime is that of the watches that it starts.
	lifetime   context.Context
	publisher  Publisher
	server     *connect.Server
	wanted     func() resources.Set
	resources  *workspace.Resources
	cluster    workspace.Cluster
	scope      *workspace.Scope
	namespaces watch.Store
	target     string
	listed     func(error)
}

// Memo has the means to stop a running resource.
type Memo struct{ stop *context.CancelFunc }

// New returns a Controller whose watches end with the context.
func New(ctx context.Context, views *workspace.Views, reporter *report.Reporter, publisher Publisher) *Controller {
	c := &Controller{
		lifetime: ctx, publisher: publisher, server: views.Upstream.Server, wanted: views.Resources.Wanted, resources: views.Resources,
		cluster: views.Cluster, scope: views.Scope, namespaces: views.Upstream.Namespaces.Store, target: views.Target.Name, listed: views.Health.LogListFailure,
	}
	c.Queue = report.ChoreQueue(reporter, workers, c.Reconcile)
	return c
}

// dependencies are the resources that every workspace serves, and that always sync.
var dependencies = map[string]publish.Served{
	kinds.ConfigMaps: {GroupVersionResource: workspace.ConfigMaps, Kind: "ConfigMap"},
	kinds.Secrets:    {GroupVersionResource: workspace.Secrets, Kind: "Secret"},
}

// AddAll queues every resource.
func (c *Controller) AddAll() {
	for name := range dependencies {
		c.Add(name)
	}
	for _, r := range c.wanted().All {
		c.Add(r.Name)
	}
}

// CRDChanged is told of each change to a CRD upstream.
func (c *Controller) CRDChanged(change watch.Change) {
	if routine(change) {
		return
	}
	for _, r := range c.wanted().All {
		if r.Err == nil && catalog.CRDName(r.GroupResource()) == change.Latest().Name {
			c.Recheck(r.Name)
		}
	}
}

// routine reports whether an agent has published a CRD, or kcp has taken that up. A second list is not: kcp may have been upgraded.
func routine(c watch.Change) bool {
	if _, published := c.After.Mark(api.AnnotationPublished); !published || c.After.Deleting {
		return false
	}
	if c.Before == nil {
		return true
	}
	sameGeneration := slices.Equal(c.Before.Notes, c.After.Notes)
	return !c.Listed && !c.CameOrWent() && sameGeneration && !slices.ContainsFunc([]string{api.AnnotationPublished, api.AnnotationPodSpecPaths}, func(key string) bool {
		before, _ := c.Before.Mark(key)
		after, _ := c.After.Mark(key)
		return before != after
	})
}

// Recheck queues a resource that may have changed on either side.
func (c *Controller) Recheck(name string) {
	c.publisher.Refresh()
	c.Add(name)
}

// Reconcile makes upstream serve a resource, and starts, replaces or stops its watches.
func (c *Controller) Reconcile(ctx context.Context, name string, turn *queue.Turn[Memo]) error {
	next, err := c.describe(ctx, name)
	if running := c.resources.Get(name); err == nil && (next == nil || running == nil || !reflect.DeepEqual(running.Served, next.Served)) {
		c.replace(name, next, &turn.Memo)
	}
	c.resources.SetOutcome(name, err)
	return err
}

// describe returns nil for a resource that is not to run.
func (c *Controller) describe(ctx context.Context, name string) (*workspace.Resource, error) {
	wanted, asked := c.wanted().Get(name)
	served, isDependency := dependencies[name]
	if !isDependency {
		if !asked || wanted.Err != nil {
			return nil, nil
		}
		var err error
		if served, err = c.publisher.Ensure(ctx, wanted.API); served.ServerSideApplyOnly && !served.Bound {
			c.Guarded.Notify(name)
		}
		if err != nil || !wanted.Synced && !wanted.Mirrored {
			return nil, c.server.Explain(err)
		}
	}
	kind, err := kinds.For(served.GroupResource(), wanted.Settings, served.PathAnnotations...)
	return &workspace.Resource{Kind: kind, Name: name, Served: served, Synced: wanted.Synced, Mirrored: wanted.Mirrored && !isDependency}, err
}

func (c *Controller) replace(name string, r *workspace.Resource, memo *Memo) {
	if old := memo.stop; old != nil {
		defer (*old)() // afterwards, so that the cluster's shared watch goes on
	}
	if *memo = (Memo{}); r == nil {
		c.resources.Set(c.lifetime, name, nil)
		return
	}
	ctx, stop := context.WithCancel(c.lifetime)
	memo.stop = &stop
	r.Cluster = c.cluster.View(ctx, r.Served.GroupVersionResource)
	r.Upstream = workspace.NewClient(c.server, r.Served.GroupVersionResource, watch.Config{
		Scopes: c.scope.Watches(), MetadataOnly: r.Role == kinds.Dependency, Trim: c.trim,
		Note: func(o *watch.Object) []string { return workspace.Note(r.Kind, o) },
	})
	r.Upstream.OnList(ctx, c.listed, func(err error) {
		if apierrors.IsNotFound(err) {
			c.Recheck(name)
		}
	})
	c.resources.Set(ctx, name, r)
	r.Upstream.Start(ctx)
}

// trim keeps the content of the objects that concern this cluster. Others are read if they come to.
func (c *Controller) trim(o *watch.Object) *watch.Object {
	own := workspace.LabelOf(o)
	if own.Or(workspace.LabelOf(c.namespaces.Get("", o.Namespace))).Includes(c.target) || workspace.Holds(o, c.target) || own.Placement != "" && own.Choice == "" {
		return o
	}
	return o.Metadata()
}
