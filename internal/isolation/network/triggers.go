package network

import (
	"context"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// batchTime gathers the changes to Pods, and those to nodes, into one look at a namespace.
const batchTime = 250 * time.Millisecond

// watch has the namespaces reconciled whenever their policies may have to change, until the context ends.
func (c *Controller) watch(ctx context.Context) {
	add := func(change workspace.Change) { c.Add(workspace.NamespaceRef(change.Namespace)) }
	c.namespaces.OnChange(ctx, add)
	c.policies.OnChange(ctx, func(change workspace.Change) {
		// After a list, the cluster may have been restored, and have the policy again.
		if change.Before != nil && (change.CameOrWent() || change.Listed) {
			c.deleted.Delete(change.Before.UID)
		}
		add(change)
	})
	c.target.Edits.Add(ctx, func(api.Switches) { c.addAll(0) })
	if !c.on {
		return
	}
	c.services.OnChange(ctx, add)
	c.hosts.onChange(ctx, func() { c.addAll(batchTime) })
	c.pods.OnChange(ctx, func(change workspace.Change) { c.workloadChanged(change, "metadata.labels") })
	c.resources.Cluster.Add(ctx, func(change workspace.ResourceChange) {
		if change.Resource.Cluster.Applied(change.Latest()) {
			c.workloadChanged(change.Change, "metadata.generation")
		}
	})
	c.failures.Changes.Add(ctx, func(ref workspace.Ref) {
		if ref.Resource == workspace.NetworkPolicies.GroupResource().String() {
			c.Add(workspace.NamespaceRef(ref.Namespace))
		}
	})
}

// workloadChanged is told of a change to a Pod or a copy, whose Pods' labels cannot change unless that field does.
func (c *Controller) workloadChanged(change workspace.Change, field string) {
	ref := workspace.NamespaceRef(change.Namespace)
	_, selective := c.selective.Load(change.Namespace)
	switch {
	case change.CameOrWent() && c.handsBack():
		c.Add(ref)
	case selective && (change.CameOrWent() || change.Before.Text(field) != change.After.Text(field)):
		c.AddAfter(ref, batchTime)
	}
}

func (c *Controller) addAll(delay time.Duration) {
	for _, o := range c.namespaces.All() {
		c.AddAfter(workspace.NamespaceRef(c.namespaces.NamespaceOf(o)), delay)
	}
}
