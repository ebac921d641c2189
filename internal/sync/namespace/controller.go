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
	"github.com/kcp-syncer/syncer/internal/rules/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Controller is that of one workspace.
type Controller struct {
	scope     *workspace.Scope
	upstream  apply.Client
	cluster   workspace.View
	target    *workspace.Target
	needs     *workspace.Needs
	usage     *workspace.Usage
	orphans   *workspace.Orphans
	moves     *workspace.Moves
	fleet     *workspace.Fleet
	gaps      *workspace.Gaps
	operators bool

	contents contents
	maker    *maker
	removal  removal
	// Access is nil unless the agent has its rights namespace by namespace.
	Access *Access
}

// Memo is what is remembered of a namespace between reconciles.
type Memo = workspace.Repairs

// New returns a Controller. maxNamespaces is the operator's limit, or zero.
func New(w *workspace.Workspace, objects []Object, maxNamespaces int) *Controller {
	c := &Controller{
		scope: w.Scope, upstream: w.Upstream.Namespaces, cluster: w.Cluster.Namespaces, target: w.Target,
		needs: w.Needs, usage: w.Usage, orphans: w.Orphans, moves: w.Moves, fleet: w.Fleet, gaps: w.Gaps, operators: w.Options.ExistingNamespaces,
		contents: contents{resources: w.Resources, pods: w.Cluster.Pods, translator: w.Translator},
		maker: &maker{
			namespaces: w.Cluster.Namespaces, translator: w.Translator, applier: w.Applier,
			objects: objects, limit: maxNamespaces, operators: w.Options.ExistingNamespaces,
		},
		removal: removal{
			upstream: w.Upstream.Namespaces, upstreamClaims: workspace.NewClient(w.Server, workspace.Claims, watch.Config{}),
			cluster: w.Cluster.Namespaces, claims: w.Cluster.Claims, resources: w.Resources, confirm: w.Confirm, target: w.Target.Name,
		},
	}
	if len(w.Options.Namespaces) > 0 {
		c.Access = newAccess(w)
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
	if err := c.place(ctx, original, have); err != nil {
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
			return workspace.Harmless{Err: err}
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
		Paused: spec.Paused, Unschedulable: spec.Unschedulable, Draining: spec.Draining, Operators: c.operators,
		Exists: original != nil, Deleting: original != nil && original.Deleting,
		Placed: workspace.LabelOf(original).Includes(c.target.Name), Needed: c.needs.Needed(ref),
		Made: c.cluster.Applied(have) && !have.Deleting, Linked: workspace.Linked(original, have), Retained: workspace.RetainedIn(have) != "",
		Due: c.orphans.TakeDue(ref),
	}
}

// observeContents looks into a namespace that is not wanted, and keeps the agent's access for as long as it has work there.
func (c *Controller) observeContents(ctx context.Context, ref workspace.Ref, f *plan.NamespaceFacts) (err error) {
	guarded := c.Access != nil && f.Exists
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
		return c.Access.keep(ctx, ref.Name, f.Wanted() || found.held)
	} else if c.Access != nil {
		c.Access.forget(ref.Name)
	}
	return nil
}
