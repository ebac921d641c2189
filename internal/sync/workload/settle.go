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

// Settled is what an agent knows of a write once it has done all that it can do for it.
type Settled struct {
	// Original is nil unless this cluster writes the object's status and allocated values.
	Original *unstructured.Unstructured
	// Clusters are those of which one does so. Known is false if this agent cannot tell.
	Clusters []string
	Known    bool
}

// Settle waits until the controller has done all that it can do now for a write of an original, or until the context ends.
func (t *Triggers) Settle(ctx context.Context, resource string, written *unstructured.Unstructured) Settled {
	ref, r := workspace.Ref{Resource: resource, Namespace: written.GetNamespace(), Name: written.GetName()}, t.observer.resources.Get(resource)
	if r == nil || !r.Synced || !t.observer.scope.Serves(ref.Namespace) || r.Listed(ref.Namespace) != nil || t.observer.target.Spec().Paused {
		return Settled{}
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
			return Settled{}
		}
		switch o := last.object; {
		case o.original == nil || !reaches(o.original.Object, written):
		case o.original.UID != written.GetUID() || o.facts.Original.Deleting:
			return Settled{Known: true}
		case o.facts.Paused:
			return Settled{}
		case !o.facts.Original.Wanted:
			if !t.observer.aboutToBePlaced(ctx, o) {
				return Settled{Clusters: t.observer.placer.Judges(resource, o.location.Label.Placed().Names()), Known: !o.facts.Removing}
			}
			t.QueueOf(resource).AddAfter(ref, placingPause)
		case o.location.Speaker != nil:
			return Settled{Clusters: []string{o.location.Speaker.Name}, Known: true}
		case !last.underWay():
			return Settled{Original: o.original.Content, Clusters: []string{o.facts.Target}, Known: true}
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
	return translate.ShowGenerated(o.resource.Kind, o.original.Content, o.copy.Content) != nil
}

// aboutToBePlaced reports whether an original that is not wanted here may be wanted in a moment. That is so while a Placement
// chooses, while a default takes a new Namespace, and while the cache lacks a label that a Namespace has just been given.
func (b *observer) aboutToBePlaced(ctx context.Context, o *object) bool {
	own := workspace.LabelOf(o.original.Object)
	switch label := own.Or(workspace.LabelOf(o.namespace)); {
	case own.Unchosen():
		return !o.resource.RunOnce && time.Since(o.original.Seen) < choiceLag // What runs once waits in line for room.
	case !own.Set && b.namespaceAboutToBePlaced(o.namespace):
		return true
	case label.Set:
		return false
	}
	return errors.Is(b.namespaces.Confirm(ctx, "", o.Namespace, o.namespace), queue.ErrStale)
}

// namespaceAboutToBePlaced reports whether a Placement is choosing for a Namespace, or a default is about to take it.
func (b *observer) namespaceAboutToBePlaced(namespace *watch.Object) bool {
	label, recent := workspace.LabelOf(namespace), time.Since(namespace.Seen) < choiceLag
	if label.Set {
		return recent && label.Unchosen()
	}
	return recent && b.placer.HasDefault() || b.target.Spec().Default && queue.Quiet(b.needs.Reconciled(workspace.NamespaceRef(namespace.Name)))
}
