// Package namespace makes and removes the cluster's namespaces, and keeps the operator's objects in each.
//
// A Namespace carries no finalizer: kcp would wait for it when it deletes a workspace, by which time the agent has
// lost its access.
package namespace

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/sync/sweep"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Controller is that of one workspace.
type Controller struct {
	scope     *workspace.Scope
	upstream  apply.Client
	cluster   workspace.View
	target    *workspace.Target
	needs     *needs.Graph
	usage     *needs.Usage
	orphans   *sweep.Orphans
	placer    Placer
	operators bool

	contents contents
	maker    *maker
	removal  removal
	// access is nil unless the agent has its rights namespace by namespace.
	access *Access
}

// Memo is what is remembered of a namespace between reconciles.
type Memo = workspace.Repairs

// New returns a Controller.
func New(views *workspace.Views, peers Peers, limits Limits) *Controller {
	c := &Controller{
		scope: views.Scope, upstream: views.Upstream.Namespaces, cluster: views.Cluster.Namespaces, target: views.Target,
		needs: peers.Needs, usage: peers.Usage, orphans: peers.Orphans, placer: peers.Placer, operators: views.Scope.OperatorsNamespaces,
		contents: contents{resources: views.Resources, pods: views.Cluster.Pods, translator: views.Translator, narrow: views.Scope.Narrow || views.Scope.OperatorsNamespaces},
		maker: &maker{
			namespaces: views.Cluster.Namespaces, translator: views.Translator, applier: views.Applier,
			objects: limits.Objects, limit: limits.MaxNamespaces, operators: views.Scope.OperatorsNamespaces,
		},
		removal: removal{
			upstream: views.Upstream.Namespaces, upstreamClaims: workspace.NewClient(views.Upstream.Server, workspace.Claims, watch.Config{}),
			cluster: views.Cluster.Namespaces, claims: views.Cluster.Claims, resources: views.Resources, confirm: peers.Confirm, target: views.Target.Name,
		},
	}
	if views.Scope.Narrow {
		c.access = newAccess(views)
	}
	return c
}

// Reconcile takes one step. For a namespace that is needed, it returns nil or a Harmless error only if that is ready
// for copies.
func (c *Controller) Reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[Memo]) error {
	name := ref.Name
	if !c.scope.Serves(name) {
		c.orphans.Set(ref, false)
		return nil
	}
	if err := c.cluster.Listed(name); err != nil {
		return err
	}
	original, have := c.upstream.Get("", name), c.cluster.Get("", name)
	if err := c.placer.PlaceNamespace(ctx, original); err != nil {
		return err
	}
	f := c.observe(ref, original, have)
	if err := c.observeContents(ctx, ref, &f); err != nil {
		return err
	}
	action := plan.DecideNamespace(f)
	c.orphans.Set(ref, action == plan.Orphan || action == plan.Vacate && !f.Exists)
	if action != plan.Sync {
		turn.Memo = Memo{}
	}
	switch action {
	case plan.Sync:
		err := c.maker.sync(ctx, original, &turn.Memo)
		if err != nil && (f.Linked || c.operators) && c.maker.ready(name) {
			return needs.Harmless{Err: err}
		}
		return err
	case plan.DeleteNamespace:
		return c.removal.ordered(ctx, name, have)
	case plan.Vacate:
		return c.removal.vacate(ctx, name, original, have)
	}
	if f.Needed && f.Paused && !c.maker.ready(name) {
		return queue.ErrWaiting
	}
	return nil
}

func (c *Controller) observe(ref workspace.Ref, original, have *watch.Object) plan.NamespaceFacts {
	spec := c.target.Spec()
	return plan.NamespaceFacts{
		Paused: spec.Paused, Unschedulable: !spec.TakesNew(), Removing: spec.Removing, Operators: c.operators,
		Exists: original != nil, Deleting: original != nil && original.Deleting,
		Placed: workspace.LabelOf(original).Includes(c.target.Name), Needed: c.needs.Needed(ref),
		Made: c.cluster.Applied(have) && !have.Deleting, Linked: workspace.Linked(original, have), Retained: workspace.RetainedIn(have) != "",
		Due: c.orphans.TakeDue(ref),
	}
}

// observeContents looks into a namespace that is not wanted, and keeps the agent's access for as long as it has work there.
func (c *Controller) observeContents(ctx context.Context, ref workspace.Ref, f *plan.NamespaceFacts) (err error) {
	guarded := c.access != nil && f.Exists
	var found inventory
	if f.Unwanted() || guarded && !f.Wanted() {
		c.usage.Follow(ref, ref.Name)
		if found, err = c.contents.of(ref.Name); err != nil {
			return err
		} else if found.unread != nil && !f.Deleting {
			return found.unread
		}
	} else {
		c.usage.Forget(ref)
	}
	f.Finalizing, f.Vacant = found.finalizing, !found.held && !found.occupied && found.unread == nil
	if guarded {
		return c.access.keep(ctx, ref.Name, f.Wanted() || found.held)
	} else if c.access != nil {
		c.access.forget(ref.Name)
	}
	return nil
}
