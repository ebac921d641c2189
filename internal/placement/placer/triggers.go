package placer

import (
	"context"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// gatherTime makes one look at a Namespace of the many changes in it.
const gatherTime = 100 * time.Millisecond

// Triggers turns changes into work for a Controller.
type Triggers struct {
	*queue.Queue[workspace.Ref, Memo]
	controller *Controller
}

// NewTriggers returns a Controller's queue.
func NewTriggers(ctx context.Context, views *workspace.Views, reporter *report.Reporter, peers Placer, room Room) *Triggers {
	t := &Triggers{}
	t.controller = New(ctx, views, reporter, peers, room, func(ref workspace.Ref) { t.Add(ref) })
	t.Queue = report.ObjectQueue(reporter, "placer", views.Options.Workers/4, t.controller.Reconcile)
	return t
}

// settled reports whether a unit has a target, and no drain, earlier choice or lost label to deal with. Its workloads ask for the rest.
func (t *Triggers) settled(o *watch.Object) bool {
	_, chosen := o.Mark(api.AnnotationPlaced)
	label, target := workspace.LabelOf(o), t.controller.target
	return !chosen && label.Placement == "" && !label.Removed() && (label.Target != target.Name || !target.Moving()) && !t.controller.units.unlabelled(o)
}

func (t *Triggers) unitChanged(ref workspace.Ref, c watch.Change) {
	t.remember(ref, c)
	if !t.settled(c.Before) || !t.settled(c.After) || t.controller.moves.Has(ref) || t.controller.notices.has(ref) {
		t.Add(ref)
	}
}

// remember keeps the place of a Namespace, and the choice for an object, while the unit says nothing of that.
func (t *Triggers) remember(ref workspace.Ref, c watch.Change) {
	moves, label := t.controller.moves, workspace.LabelOf(c.After)
	if c.Before != nil && c.CameOrWent() {
		moves.Forget(ref)
	}
	switch unchosen := label.Placement != "" && label.Choice == ""; {
	case c.After == nil || unchosen:
	case label.Choice != "" || label.Set && ref.Resource == kinds.Namespaces:
		moves.Remember(ref, label.Placed().String())
	case label.Set || workspace.LabelOf(t.controller.units.namespaces.Get("", ref.Namespace)).Set:
		moves.Forget(ref)
	}
}

// NamespaceChanged is told of each change to an upstream Namespace.
func (t *Triggers) NamespaceChanged(c watch.Change) {
	name := c.Latest().Name
	if t.unitChanged(workspace.NamespaceRef(name), c); c.CameOrWent() || workspace.LabelOf(c.Before) != workspace.LabelOf(c.After) {
		for _, r := range t.controller.units.resources.All() {
			t.addAll(r.Name, r.Upstream.In(name))
		}
	}
}

// OriginalChanged is told of each change upstream. What follows a Namespace matters only as it comes, goes or changes hands,
// and a claim also as it is bound.
func (t *Triggers) OriginalChanged(c workspace.ResourceChange) {
	t.unitChanged(c.Ref(), c.Change.Change)
	if c.Resource.Role != kinds.Claim && !c.CameOrWent() &&
		slices.Equal(c.Before.Finalizers, c.After.Finalizers) && workspace.LabelOf(c.Before) == workspace.LabelOf(c.After) {
		return
	}
	ref := workspace.NamespaceRef(c.Namespace)
	if !t.settled(t.controller.units.namespaces.Get("", c.Namespace)) || t.controller.moves.Has(ref) {
		t.AddAfter(ref, gatherTime)
	}
}

// RoomChanged wakes the units that wait for some.
func (t *Triggers) RoomChanged() { t.controller.jobs.roomChanged() }

// AddAll queues every unit that is not settled.
func (t *Triggers) AddAll() {
	t.addAll(workspace.Namespaces.Resource, t.controller.units.namespaces.All())
	for _, r := range t.controller.units.resources.All() {
		t.addAll(r.Name, r.Upstream.All())
	}
}

func (t *Triggers) addAll(resource string, objects []*watch.Object) {
	for _, o := range objects {
		t.unitChanged(workspace.Ref{Resource: resource, Namespace: o.Namespace, Name: o.Name}, watch.Change{After: o})
	}
}
