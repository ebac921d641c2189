package publish

import (
	"context"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// workers are enough for all default resources at once. kcp takes seconds to serve a new CRD, and with fewer workers those
// waits would add up.
const workers = 32

// apiPublisher is the part of publisher.Publisher that the controller uses.
type apiPublisher interface {
	Ensure(context.Context, catalog.API) (publisher.Served, error)
	CheckTypes(context.Context, catalog.API) error
	Refresh()
}

// controller publishes the resources of one workspace. Its keys are the names of resources.
type controller struct {
	*queue.Queue[string, watches]
	// lifetime is the context of the watches that it starts.
	lifetime  context.Context
	publisher apiPublisher
	views     *workspace.Views
}

// watches is what the queue remembers of a resource. stop is nil unless the resource's watches run.
type watches struct{ stop *context.CancelFunc }

func newController(ctx context.Context, views *workspace.Views, reporter *report.Reporter, p apiPublisher) *controller {
	c := &controller{lifetime: ctx, publisher: p, views: views}
	c.Queue = report.ChoreQueue(reporter, workers, c.reconcile)
	return c
}

// dependencies are the resources that every workspace serves, and that always sync.
var dependencies = map[string]publisher.Served{
	kinds.ConfigMaps: {GroupVersionResource: workspace.ConfigMaps, Kind: "ConfigMap"},
	kinds.Secrets:    {GroupVersionResource: workspace.Secrets, Kind: "Secret"},
}

func (c *controller) addAll() {
	for name := range dependencies {
		c.Add(name)
	}
	for _, r := range c.views.Resources.Wanted().All {
		c.Add(r.Name)
	}
}

// crdChanged is the listener for the CRDs upstream.
func (c *controller) crdChanged(change watch.Change) {
	if routine(change) {
		return
	}
	for _, r := range c.views.Resources.Wanted().All {
		if r.Err == nil && catalog.CRDName(r.GroupResource()) == change.Latest().Name {
			c.recheck(r.Name)
		}
	}
}

// routine reports whether a change only shows that an agent has created a CRD, or that kcp has updated the status of such a
// CRD. A CRD that is listed again is not routine, because kcp may have been upgraded meanwhile.
func routine(c watch.Change) bool {
	if _, published := c.After.Mark(api.AnnotationPublished); !published || c.After.Deleting {
		return false
	}
	if c.Before == nil {
		return true
	}
	sameGeneration := slices.Equal(c.Before.Notes, c.After.Notes)
	sameMark := func(key string) bool {
		before, _ := c.Before.Mark(key)
		after, _ := c.After.Mark(key)
		return before == after
	}
	return !c.Listed && !c.CameOrWent() && sameGeneration && sameMark(api.AnnotationPublished) && sameMark(api.AnnotationPodSpecPaths)
}

// recheck queues a resource that may have changed on either side.
func (c *controller) recheck(name string) {
	c.publisher.Refresh()
	c.Add(name)
}

// reconcile makes upstream serve a resource, and starts, replaces or stops its watches.
func (c *controller) reconcile(ctx context.Context, name string, turn *queue.Turn[watches]) error {
	wanted, asked := c.views.Resources.Wanted().Get(name)
	served, isDependency := dependencies[name]
	var err error
	if !isDependency && asked && wanted.Err == nil {
		served, err = c.publisher.Ensure(ctx, wanted.API)
		err = c.views.Upstream.Server.Explain(err)
	}
	if err == nil {
		err = c.updateWatches(name, wanted, served, &turn.Memo)
	}
	c.views.Resources.SetOutcome(name, err)
	if err != nil || !served.ServerSideApplyOnly || served.Bound || wanted.Shown {
		return err
	}
	// This comes last, so that syncing does not wait for the policy. An export has its own, and users write nothing that is shown.
	return c.views.Upstream.Server.Explain(c.publisher.CheckTypes(ctx, wanted.API))
}

// updateWatches has a resource watched if it is synced or mirrored. The watches start over if it is now served differently.
func (c *controller) updateWatches(name string, wanted resources.Resource, served publisher.Served, current *watches) error {
	_, isDependency := dependencies[name]
	if !isDependency && (wanted.Err != nil || !wanted.Synced && !wanted.Mirrored) {
		c.views.Resources.Set(c.lifetime, name, nil)
		current.replace(nil)
		return nil
	}
	if running := c.views.Resources.Get(name); running != nil && reflect.DeepEqual(running.Served, served) {
		return nil
	}
	kind, err := kinds.For(served.GroupResource(), wanted.Settings, served.PathAnnotations...)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(c.lifetime)
	c.startWatches(ctx, &workspace.Resource{Kind: kind, Name: name, Served: served, Synced: wanted.Synced, Mirrored: wanted.Mirrored && !isDependency})
	current.replace(&stop) // The old watches stop only now, so that the cluster's watch, which is shared, goes on.
	return nil
}

// replace stops the watches that run, and remembers how to stop the next ones.
func (w *watches) replace(stop *context.CancelFunc) {
	if w.stop != nil {
		(*w.stop)()
	}
	w.stop = stop
}

func (c *controller) startWatches(ctx context.Context, r *workspace.Resource) {
	r.Cluster = c.views.Cluster.View(ctx, r.Served.GroupVersionResource)
	var selector string
	if r.Mirrored || len(r.PodSpecs) > 0 { // Another cluster may mirror what this one only syncs.
		selector = api.AudienceSelector(c.views.Target.Name)
	}
	r.Upstream = workspace.NewClient(c.views.Upstream.Server, r.Served.GroupVersionResource, watch.Config{
		Selector: selector, Scopes: c.views.Scope.Watches(), MetadataOnly: r.Role == kinds.Dependency, Trim: c.trim,
		Note: func(o *watch.Object) []string { return workspace.Note(r.Kind, o) },
	})
	r.Upstream.OnList(ctx, c.views.Health.LogListFailure, func(err error) {
		if apierrors.IsNotFound(err) {
			c.recheck(r.Name)
		}
	})
	c.views.Resources.Set(ctx, r.Name, r)
	r.Upstream.Start(ctx)
}

// trim keeps the content of the objects that concern this cluster, and only the metadata of the others. The content of such
// an object is read when it is needed.
func (c *controller) trim(o *watch.Object) *watch.Object {
	own, target := workspace.LabelOf(o), c.views.Target.Name
	inherited := workspace.LabelOf(c.views.Upstream.Namespaces.Get("", o.Namespace))
	_, shown := o.Mark(api.AnnotationClusters)
	if shown || own.Or(inherited).Includes(target) || workspace.Holds(o, target) || own.Unchosen() {
		return o
	}
	return o.Metadata()
}
