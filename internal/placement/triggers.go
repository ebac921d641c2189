package placement

import (
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// gatherTime makes one look at a Namespace of the many changes in it.
const gatherTime = 100 * time.Millisecond

// settled reports whether there is nothing to decide about an object or a Namespace: it has a target or follows one, and has no move,
// drain, earlier choice or lost label to deal with. If its target changes, Locate asks for a decision.
func (c *controller) settled(o *watch.Object) bool {
	label, target := workspace.LabelOf(o), c.views.Target
	marked := markOf(o, api.AnnotationPlaced) != "" || markOf(o, api.AnnotationMoves) != "" || markOf(o, api.AnnotationReturned) != ""
	drained := label.Target == target.Name && target.Spec().Draining
	return !marked && !drained && label.Placement == "" && !label.Removed() && !c.unlabelled(o)
}

func (c *controller) unitChanged(ref workspace.Ref, change watch.Change) {
	differs := func(key string) bool { return markOf(change.Before, key) != markOf(change.After, key) }
	if change.Before != nil && (differs(api.AnnotationMoves) || differs(api.AnnotationReturned)) {
		c.verdicts.changes.Notify(ref)
	}
	if !c.settled(change.Before) || !c.settled(change.After) || c.verdicts.has(ref) || c.warnings.has(ref) {
		c.queue.Add(ref)
	}
}

// namespaceChanged is told of each change to an upstream Namespace.
func (c *controller) namespaceChanged(change watch.Change) {
	name := change.Latest().Name
	c.unitChanged(workspace.NamespaceRef(name), change)
	if change.CameOrWent() || workspace.LabelOf(change.Before) != workspace.LabelOf(change.After) {
		c.addObjectsIn(name)
	}
}

// originalChanged is told of each change upstream.
func (c *controller) originalChanged(change workspace.ResourceChange) {
	before, after := workspace.LabelOf(change.Before), workspace.LabelOf(change.After)
	if change.CameOrWent() || !after.Unchosen() {
		c.erased.Delete(change.Ref())
	} else if before.Choice != "" {
		c.erased.Store(change.Ref(), before.Choice)
	}
	c.unitChanged(change.Ref(), change.Change.Change)
	if before.Placement != after.Placement && !change.CameOrWent() {
		c.relocateOverriddenConfigMaps(change.Namespace)
	}

	// A Namespace depends on which members it has, who holds them, and where their data is. In a move, their strategies count too.
	isClaim, dataMoved := change.Resource.Role == kinds.Claim, workspace.RetainedIn(change.Before) != workspace.RetainedIn(change.After)
	overlapping := change.Resource.Surges != nil && markOf(c.views.Upstream.Namespaces.Get("", change.Namespace), api.AnnotationMoves) != ""
	if !isClaim && !dataMoved && !overlapping && !change.CameOrWent() && before == after && slices.Equal(change.Before.Finalizers, change.After.Finalizers) {
		return
	}
	namespace := workspace.NamespaceRef(change.Namespace)
	if !c.settled(c.views.Upstream.Namespaces.Get("", change.Namespace)) || c.verdicts.has(namespace) {
		c.queue.AddAfter(namespace, gatherTime)
	}
	if isClaim && workspace.RetainedIn(change.Before) != "" && dataMoved {
		c.addObjectsIn(change.Namespace) // Some of them may have waited for the cluster that had this claim.
	}
}

// addAll queues every unit that is not settled.
func (c *controller) addAll() {
	c.add(kinds.Namespaces, c.views.Upstream.Namespaces.All())
	for _, r := range c.views.Resources.All() {
		c.add(r.Name, r.Upstream.All())
	}
}

func (c *controller) addObjectsIn(namespace string) {
	for _, r := range c.views.Resources.All() {
		c.add(r.Name, r.Upstream.In(namespace))
	}
}

func (c *controller) add(resource string, objects []*watch.Object) {
	for _, o := range objects {
		c.unitChanged(workspace.Ref{Resource: resource, Namespace: o.Namespace, Name: o.Name}, watch.Change{After: o})
	}
}
