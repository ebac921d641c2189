package workload

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// choiceLag is how long a Placement may take to choose, before its object counts as placed nowhere.
	choiceLag = 2 * time.Second
	// placingPause separates two looks at an object that is about to be placed. Nothing wakes the object if it is not placed after all.
	placingPause = 20 * time.Millisecond
)

// outcome is how a reconcile has ended.
type outcome struct {
	*object
	err error
}

// Settle waits until the controller has done all that it can do now for a write of an original. It returns the original as it then
// is, and whether other clusters run it too. It returns nil if this cluster does not run the object, or if the context ends first.
func (t *Triggers) Settle(ctx context.Context, resource string, written *unstructured.Unstructured) (_ *unstructured.Unstructured, shared bool) {
	ref, r := workspace.Ref{Resource: resource, Namespace: written.GetNamespace(), Name: written.GetName()}, t.observer.resources.Get(resource)
	if r == nil || !r.Synced || !t.observer.scope.Serves(ref.Namespace) || r.Listed(ref.Namespace) != nil || t.observer.target.Spec().Paused {
		return nil, false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := t.Controller.follow(ctx, ref)
	if reaches(r.Upstream.Get(ref.Namespace, ref.Name), written) {
		t.QueueOf(resource).Add(ref) // The reconcile for this write may be over already.
	}
	for {
		var last outcome
		select {
		case last = <-outcomes:
		case <-ctx.Done():
			return nil, false
		}
		switch o := last.object; {
		case o.original == nil || !reaches(o.original.Object, written):
		case o.original.UID != written.GetUID() || o.facts.Original.Deleting || o.facts.Paused:
			return nil, false
		case !o.facts.Original.Wanted:
			if !t.observer.aboutToBePlaced(ctx, o) {
				return nil, false
			}
			t.QueueOf(resource).AddAfter(ref, placingPause)
		case !last.underWay():
			return o.original.Content, o.location.Peers != nil
		}
	}
}

// follow returns a channel that has the latest outcome for one object, until the context ends.
func (c *Controller) follow(ctx context.Context, ref workspace.Ref) <-chan outcome {
	latest := make(chan outcome, 1)
	c.outcomes.Add(ctx, func(o outcome) {
		if o.Ref != ref {
			return
		}
		select {
		case <-latest:
		default:
		}
		latest <- o // The reconciles of one object take turns, so there is room.
	})
	return latest
}

// reaches reports whether a cached object, which may be nil, is at least as new as a write.
func reaches(cached *watch.Object, written *unstructured.Unstructured) bool {
	if cached == nil {
		return false
	}
	order, _ := resourceversion.CompareResourceVersion(cached.ResourceVersion, written.GetResourceVersion()) // A malformed one has no order.
	return order >= 0
}

// underWay reports whether a further reconcile of a wanted original will soon do more, without anyone's help.
func (o outcome) underWay() bool {
	if problem, is := errors.AsType[*queue.Problem](o.err); is {
		return problem.Reason == api.ReasonWaiting && problem.Patience > 0
	} else if o.err != nil {
		return queue.Quiet(o.err)
	} else if !o.linked() {
		return o.copy != nil // It is that of an earlier object of this name.
	}
	return !o.location.Follower && translate.ShowGenerated(o.resource.Kind, o.original.Content, o.copy.Content) != nil
}

// aboutToBePlaced reports whether an original that is not wanted here may be wanted in a moment. That is so while a Placement
// chooses, while this cluster claims a new Namespace, and while the cache lacks a label that a Namespace has just been given.
func (b *observer) aboutToBePlaced(ctx context.Context, o *object) bool {
	own := workspace.LabelOf(o.original.Object)
	switch label := own.Or(workspace.LabelOf(o.namespace)); {
	case own.Unchosen():
		return !o.resource.RunOnce && time.Since(o.original.Seen) < choiceLag // What runs once waits in line for room.
	case label.Unchosen():
		return time.Since(o.namespace.Seen) < choiceLag
	case label.Set:
		return false
	case b.target.Spec().Default && queue.Quiet(b.needs.Reconciled(workspace.NamespaceRef(o.Namespace))):
		return true
	}
	return errors.Is(b.namespaces.Confirm(ctx, "", o.Namespace, o.namespace), queue.ErrStale)
}
