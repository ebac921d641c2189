// Package offer shows upstream the cluster-scoped objects that --show names, such as a cluster's StorageClasses.
package offer

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Controller is that of one workspace.
type Controller struct {
	*queue.Queue[workspace.Ref, struct{}]
	// Withholds reports whether the workspace may not use an object of the cluster. It is set before the queue starts.
	Withholds func(workspace.Ref) bool

	shown   map[string]*resource
	target  *workspace.Target
	claims  claims
	remarks *workspace.Remarks
}

type resource struct {
	kinds.Kind
	api               catalog.API
	upstream, cluster apply.Client
}

// New returns a Controller for the resources that the cluster serves now. Its caches of the cluster run until the
// context ends.
func New(ctx context.Context, w *workspace.Workspace) *Controller {
	c := &Controller{shown: map[string]*resource{}, target: w.Target, claims: claims{w.Resources, w.Lineage, w.Cluster.Namespaces}, remarks: w.Remarks}
	for _, r := range w.Wanted().All {
		if r.Shown && r.Err == nil {
			kind, _ := kinds.For(r.GroupResource(), nil) // Only settings can be wrong.
			upstream := workspace.NewClient(w.Server, r.GroupVersionResource, watch.Config{EmptyAt: w.Empty.Take(r.GroupVersionResource)})
			c.shown[r.Name] = &resource{kind, r.API, upstream, w.Caches.Whole(ctx, r.GroupVersionResource)}
		}
	}
	c.Queue = workspace.ObjectQueue(w, "offer", 1, c.Reconcile)
	return c
}

// Caches returns upstream's, by kind.
func (c *Controller) Caches() map[string]apply.Client {
	caches := map[string]apply.Client{}
	for _, r := range c.shown {
		caches[r.api.Kind] = r.upstream
	}
	return caches
}

// Watch starts upstream's caches, each once its resource is published, and says what the Controller follows.
func (c *Controller) Watch(ctx context.Context, w *workspace.Workspace, listed func(error)) {
	for name, r := range c.shown {
		for _, cache := range []apply.Client{r.upstream, r.cluster} {
			cache.OnChange(ctx, func(change watch.Change) { c.Add(workspace.Ref{Resource: name, Name: change.Latest().Name}) })
			cache.OnList(ctx, listed)
		}
		start := sync.OnceFunc(func() { r.upstream.Start(ctx) })
		w.Resources.Lists.Add(ctx, func(error) {
			if w.Health.Of(name) == nil {
				start()
			}
		})
		if r.BoundTo != "" {
			w.Resources.Upstream.Add(ctx, func(change workspace.ResourceChange) {
				if volume := change.Latest().Text("spec.volumeName"); change.Resource.Role == kinds.Claim && volume != "" {
					c.Add(workspace.Ref{Resource: name, Name: volume})
				}
			})
		}
	}
}

// AddAll queues every object of either side.
func (c *Controller) AddAll() {
	for name, r := range c.shown {
		for _, o := range append(r.upstream.All(), r.cluster.All()...) {
			c.Add(workspace.Ref{Resource: name, Name: o.Name})
		}
	}
}

// Err says why something cannot be shown.
func (c *Controller) Err() error {
	for _, name := range slices.Sorted(maps.Keys(c.shown)) {
		for _, cache := range []apply.Client{c.shown[name].upstream, c.shown[name].cluster} {
			if err := cache.Err(nil); err != nil {
				return fmt.Errorf("%s: %w", name, cache.Server.Explain(err))
			}
		}
	}
	return nil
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
		if shown = have.Content; len(translate.Offerers(shown)) == 0 || have.Deleting {
			return nil
		}
	}
	leaving := target.Spec.Draining && target.Spec.Removing
	if o := r.cluster.Get("", ref.Name); o != nil && !leaving && !c.Withholds(ref) {
		local, err = c.claims.confine(ctx, r.Kind, o)
	}
	if err != nil {
		return err
	}
	want, speaks := translate.Offer(r.Kind, target.Reference(), shown, local)
	if have, err = c.write(ctx, ref, have, want); err != nil || !speaks || !r.api.Status {
		return err
	}
	if status := translate.OfferStatus(r.Kind, local); len(status) > 0 && !reflect.DeepEqual(status, have.Content.Object["status"]) {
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
	same, edited := translate.SameOffer(have.Content, want)
	if same {
		return have, nil
	}
	written, err := upstream.Update(ctx, have, want)
	if edited && err == nil && written.ResourceVersion != have.ResourceVersion {
		c.remarks.Flash(ref, api.ReasonUndone, "the edit was undone, since this only shows the cluster's own object: ask its operator, or make one of another name")
	}
	return written, err
}
