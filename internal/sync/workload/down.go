package workload

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// down brings a copy up to date.
type down struct {
	translation  translation
	dependencies dependencies
	applier      *workspace.Applier
	guards       *guards
	remarks      *report.Remarks
	volumes      volumes
	metrics      *metrics.Metrics
	placer       Placer
	namespaces   apply.Client
	sharing      sharing
	target       string
}

// sync translates the original, and makes the copy match.
func (d down) sync(ctx context.Context, o *object) error {
	uncounted := d.countUpstream(ctx, o)
	want, err := d.translate(ctx, o)
	if err == nil {
		err = d.converge(ctx, o, want)
	} else {
		o.hindered = isProblem(err)
	}
	return queue.Worst(uncounted, err)
}

func isProblem(err error) bool { return errors.As(err, new(*queue.Problem)) }

func (d down) translate(ctx context.Context, o *object) (*translate.Copy, error) {
	if err := mendRecord(ctx, o); err != nil {
		return nil, err
	}
	return d.translation.translate(ctx, o)
}

// converge puts the finalizer on the original. If the copy differs from the translation, it first waits for what that needs, and
// afterwards applies it.
func (d down) converge(ctx context.Context, o *object, want *translate.Copy) error {
	d.keepFixed(o, want)
	difference := workspace.Compare(o.copy, want)
	behind := o.copy == nil || translate.UpstreamGeneration(want.Object) != translate.UpstreamGeneration(o.copy.Content)
	// Without a status subresource, our own status writes raise the generation, and would never end.
	// Showing allocated values raises it too, and then it matters only to a status that names a generation.
	if difference == (workspace.Difference{}) && behind && o.resource.Served.UpstreamStatus && (len(o.resource.Owned) == 0 || o.copy.Mentions("observedGeneration")) {
		difference.Edited = true
	}
	if want.RecordRevision(o.standing.Revision); o.standing.Revision != "" && difference == (workspace.Difference{}) {
		recorded, _ := o.copy.Mark(api.AnnotationRevision)
		difference.Edited = recorded != o.standing.Revision
	}
	differs, isNew := difference != workspace.Difference{}, o.copy == nil
	if differs {
		if err := d.clear(ctx, o, want); err != nil {
			if o.hindered = isProblem(err); !isNew {
				err = queue.Worst(err, d.hold(ctx, o))
			}
			return err
		}
	}
	if isNew && o.location.Chosen {
		if err := d.confirmChoice(ctx, o); err != nil {
			return err
		}
	}
	seen := o.original.Seen
	if err := d.holdAhead(ctx, o); err != nil {
		return err
	}
	if differs {
		if err := d.apply(ctx, o, want, difference); err != nil {
			return err
		}
		if behind || o.resource.Role == kinds.Dependency && difference.Edited {
			d.metrics.Synced(metrics.Down, o.Resource, seen)
		}
	}
	if err := d.reclaim(ctx, o); err != nil {
		return err
	}
	// An edit of a copy, and whatever a run-once object does, can lead to a further step. So can the write of the
	// status that follows, whose answer may hold a user's edit.
	if !o.resource.RunOnce && (isNew || !differs) {
		o.Accounted(upstreamVersion(o.original.Object), clusterVersion(o.copy.Object))
	}
	return nil
}

// mendRecord comes first, since the record says which of the original's values go down.
func mendRecord(ctx context.Context, o *object) error {
	var copied *unstructured.Unstructured
	if o.copy != nil {
		copied = o.copy.Content
	}
	record, untrue := translate.MendRecord(o.resource.Kind, o.original.Content, copied, func() map[string]any {
		return workspace.Owned(o.copy).Extract(copied.Object)
	})
	if !untrue {
		return nil
	}
	return o.setOriginal(o.resource.Upstream.Annotate(ctx, o.original.Object, api.AnnotationAllocated, record))
}

// keepFixed warns of a field that the copy was made without, and cannot be given any more.
func (d down) keepFixed(o *object, want *translate.Copy) {
	if len(o.resource.Fixed) == 0 || o.copy == nil {
		return
	}
	if unmet := want.KeepFixed(o.copy.Content); unmet != nil {
		d.remarks.Flash(o.Ref, api.ReasonFixed, unmet.Error())
	}
}

// clear returns nil once all that the copy needs is in place, and no feature objects to it.
func (d down) clear(ctx context.Context, o *object, want *translate.Copy) error {
	if err := d.dependencies.await(o); err != nil {
		return err
	}
	return d.guards.admit(ctx, o.proposal(want))
}

func (o *object) proposal(want *translate.Copy) workspace.Proposal {
	return workspace.Proposal{Ref: o.Ref, Kind: o.resource, Original: o.original.Content, Want: want.Object, Running: o.copy}
}

// confirmChoice keeps an agent that was away from making anew what has failed over, or is about to.
func (d down) confirmChoice(ctx context.Context, o *object) error {
	if o.location.FenceAfter > 0 && !d.placer.InTouch() {
		return queue.ErrStale
	} else if !workspace.Holds(o.original.Object, d.target) || d.sharing.heldForIt(o) {
		return nil
	}
	return d.namespaces.Confirm(ctx, "", o.Namespace, o.namespace)
}

// hold puts the finalizer on the original. The write fails if the original has changed, so two clusters
// cannot both take it.
//
// A dependency that is only named gets none: kcp waits for the finalizers of its own kinds when it deletes
// a workspace, by which time the agent has lost its access.
func (d down) hold(ctx context.Context, o *object) error {
	held, needed := workspace.Holds(o.original.Object, d.target), o.resource.Role != kinds.Dependency || o.placed
	switch {
	case needed && !held:
		clusters, err := d.sharing.holders(o)
		if err != nil {
			return err
		}
		return d.sharing.hold(ctx, o, clusters)
	case held && !needed:
		return removeFinalizer(ctx, o)
	case held && o.copy == nil && !d.sharing.heldForIt(o):
		// The cache could be behind a release or a start mark whose answer was lost.
		return o.confirmOriginal(ctx)
	}
	return nil
}

// holdAhead is hold. A new copy waits for a checkpoint too, which is made at the same time.
func (d down) holdAhead(ctx context.Context, o *object) error {
	if o.copy != nil {
		return d.hold(ctx, o)
	}
	return o.resource.Cluster.PassGateDuring(ctx, o.Name, func() error { return d.hold(ctx, o) })
}

func (d down) apply(ctx context.Context, o *object, want *translate.Copy, difference workspace.Difference) error {
	if o.copy == nil {
		if err := d.volumes.reclaim(ctx, o); err != nil {
			return err
		}
	} else if err := d.volumes.leave(ctx, o, want.Object); err != nil {
		return err
	}
	err := o.setCopy(d.applier.Apply(ctx, o.resource.Cluster, want, o.copy, difference, &o.Memo.repairs))
	if err == nil {
		o.facts.Copy = &plan.Copy{Linked: true}
	}
	return err
}

// reclaim takes the marks off an object that has come back to its data.
func (d down) reclaim(ctx context.Context, o *object) error {
	if o.resource.Role == kinds.Claim && workspace.RetainedIn(o.copy.Object) != "" {
		if err := o.setCopy(o.resource.Cluster.Annotate(ctx, o.copy.Object, api.AnnotationRetained, "")); err != nil {
			return err
		}
	}
	if o.facts.Original.RetainedIn != d.target {
		return nil
	}
	return o.setOriginal(o.resource.Upstream.Annotate(ctx, o.original.Object, api.AnnotationRetained, ""))
}
