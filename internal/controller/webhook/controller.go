// Package webhook warns of the admission webhooks that kcp cannot call, since they name a Service of this cluster.
package webhook

import (
	"context"
	"errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/graph"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// Controller is that of one workspace.
type Controller struct {
	*queue.Queue[controller.Ref, struct{}]
	// Configurations has a cache for each kind. The lack of a right to list one is no fault.
	Configurations map[string]apply.Client

	resources *controller.Resources
	target    string
	services  graph.Graph[controller.Ref]
}

// New returns a Controller. It has no caches if the agent is narrowed to some namespaces.
func New(w *controller.Workspace) *Controller {
	c := &Controller{Configurations: map[string]apply.Client{}, resources: w.Resources, target: w.Target.Name}
	c.Queue = controller.ObjectQueue(w, "webhook", 1, c.Reconcile)
	for kind, resource := range webhook.Resources {
		if len(w.Options.Namespaces) == 0 {
			c.Configurations[kind] = controller.NewClient(w.Server, resource, watch.Config{})
		}
	}
	return c
}

// Watch starts the caches.
func (c *Controller) Watch(ctx context.Context) {
	for _, configurations := range c.Configurations {
		configurations.OnChange(ctx, func(change watch.Change) {
			c.Add(controller.Ref{Resource: configurations.Resource.GroupResource().String(), Name: change.Latest().Name})
		})
		configurations.Start(ctx)
	}
}

// ServiceChanged is told of each change upstream.
func (c *Controller) ServiceChanged(change controller.ResourceChange) {
	for _, configuration := range c.services.Users(change.Ref()) {
		c.Add(configuration)
	}
}

// Reconcile fails for as long as a configuration has such a webhook.
func (c *Controller) Reconcile(_ context.Context, ref controller.Ref, _ *queue.Turn[struct{}]) error {
	var calls []webhook.Call
	for _, configurations := range c.Configurations {
		if o := configurations.Get("", ref.Name); o != nil && configurations.Resource.GroupResource().String() == ref.Resource {
			calls = webhook.Calls(o.Decode())
		}
	}
	var named []controller.Ref
	for _, call := range calls {
		named = append(named, controller.Ref{Resource: kinds.Services, Namespace: call.Namespace, Name: call.Service})
	}
	c.services.Set(ref, named)

	var errs []error
	for _, call := range calls {
		if r := c.resources.Get(kinds.Services); r != nil && call.Registered && controller.Holds(r.Upstream.Get(call.Namespace, call.Service), c.target) {
			errs = append(errs, &queue.Problem{Err: call, Reason: api.ReasonWebhook})
		}
	}
	return errors.Join(errs...)
}
