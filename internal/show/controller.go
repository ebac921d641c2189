// Package show shows upstream the cluster-scoped objects that --show names, such as a cluster's StorageClasses.
package show

import (
	"context"
	"reflect"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Controller is that of one workspace.
type Controller struct {
	*queue.Queue[workspace.Ref, struct{}]
	withholds func(workspace.Ref) bool
	shown     map[string]*resource
	target    *workspace.Target
	claims    claims
	remarks   *report.Remarks
}

type resource struct {
	kinds.Kind
	api               catalog.API
	upstream, cluster apply.Client
}

// Setup shows the resources that the cluster serves now. withholds reports whether the workspace may not use an object of the cluster.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, withholds func(workspace.Ref) bool) {
	c := &Controller{
		shown: map[string]*resource{}, withholds: withholds, target: views.Target, remarks: reporter.Remarks,
		claims: claims{views.Resources, views.Lineage, views.Cluster.Namespaces},
	}
	c.Queue = report.ObjectQueue(reporter, "show", 1, c.Reconcile)
	for _, wanted := range views.Resources.Wanted().All {
		if wanted.Shown && wanted.Err == nil {
			kind, _ := kinds.For(wanted.GroupResource(), nil) // Only settings can be wrong.
			upstream := workspace.NewClient(views.Upstream.Server, wanted.GroupVersionResource, watch.Config{})
			c.shown[wanted.Name] = &resource{kind, wanted.API, upstream, views.Cluster.Whole(ctx, wanted.GroupVersionResource)}
			reporter.Warnings.Cover(wanted.Kind, upstream)
			c.follow(ctx, views, wanted.Name)
		}
	}
	views.Target.Edits.Add(ctx, watch.Call[api.SyncTargetSpec](c.addAll))
}

// follow has the objects of a resource queued when they change on either side. It starts upstream's cache once the resource is published.
func (c *Controller) follow(ctx context.Context, views *workspace.Views, name string) {
	r := c.shown[name]
	views.Health.Require(ctx, r.upstream, r.cluster)
	for _, cache := range []apply.Client{r.upstream, r.cluster} {
		cache.OnChange(ctx, func(change watch.Change) { c.Add(workspace.Ref{Resource: name, Name: change.Latest().Name}) })
	}
	start := sync.OnceFunc(func() { r.upstream.Start(ctx) })
	views.Health.OnChange(ctx, func(error) {
		if views.Health.Of(name) == nil {
			start()
		}
	})
	if r.BoundTo == "" {
		return
	}
	views.Resources.Upstream.Add(ctx, func(change workspace.ResourceChange) {
		if volume := change.Latest().Text("spec.volumeName"); change.Resource.Role == kinds.Claim && volume != "" {
			c.Add(workspace.Ref{Resource: name, Name: volume})
		}
	})
}

// addAll queues every object of either side.
func (c *Controller) addAll() {
	for name, r := range c.shown {
		for _, o := range append(r.upstream.All(), r.cluster.All()...) {
			c.Add(workspace.Ref{Resource: name, Name: o.Name})
		}
	}
}

// Reconcile makes each write on condition that no other cluster's agent has written since.
func (c *Controller) Reconcile(ctx context.Context, ref workspace.Ref, _ *queue.Turn[struct{}]) error {
	r, target := c.shown[ref.Resource], c.target.Get()
	if err := queue.Worst(r.upstream.Listed(""), r.cluster.Listed("")); err != nil || target.Spec.Paused {
		return err
	}
	var shown, local *unstructured.Unstructured
	have, err := r.upstream.Load(ctx, r.upstream.Get("", ref.Name))
	if have != nil {
		if shown = have.Content; len(translate.ShownBy(shown)) == 0 || have.Deleting {
			return nil
		}
	}
	leaving := target.Spec.Removing
	if o := r.cluster.Get("", ref.Name); o != nil && !leaving && !c.withholds(ref) {
		local, err = c.claims.confine(ctx, r.Kind, o)
	}
	if err != nil {
		return err
	}
	want, speaks := translate.Show(r.Kind, target.Reference(), shown, local)
	if have, err = c.write(ctx, ref, have, want); err != nil || !speaks || !r.api.Status {
		return err
	}
	if status := translate.ShownStatus(r.Kind, local); len(status) > 0 && !reflect.DeepEqual(status, have.Content.Object["status"]) {
		_, err = r.upstream.SetStatus(ctx, have.Object, status, apply.StatusOptions{Subresource: true})
	}
	return err
}

func (c *Controller) write(ctx context.Context, ref workspace.Ref, have *apply.Object, want *unstructured.Unstructured) (*apply.Object, error) {
	upstream := c.shown[ref.Resource].upstream
	switch {
	case have == nil && want == nil:
		return nil, nil
	case have == nil:
		made, err := upstream.Create(ctx, want)
		if apierrors.IsAlreadyExists(err) {
			return nil, queue.ErrStale
		}
		return made, err
	case want == nil:
		// If another cluster has just joined, its agent makes the object again.
		return nil, upstream.Delete(ctx, have.Object, metav1.DeletePropagationBackground)
	}
	same, edited := translate.SameShown(have.Content, want)
	if same {
		return have, nil
	}
	written, err := upstream.Update(ctx, have, want)
	if edited && err == nil && written.ResourceVersion != have.ResourceVersion {
		c.remarks.Flash(ref, api.ReasonUndone, "the edit was undone, since this only shows the cluster's own object: ask its operator, or make one of another name")
	}
	return written, err
}
