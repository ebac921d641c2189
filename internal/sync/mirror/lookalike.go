package mirror

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// A lookalike is an original that a user has made from a mirror's manifest, under another name. It has inherited the empty target
// label, which would keep it from running, and in a large fleet the labels that hide it from the other clusters.

// setupLookalikes starts the controller that takes the marks of a mirror off each lookalike.
func setupLookalikes(ctx context.Context, views *workspace.Views, reporter *report.Reporter) {
	lookalikes := report.ChoreQueue(reporter, 1, func(ctx context.Context, ref workspace.Ref, _ *queue.Turn[struct{}]) error {
		return unmark(ctx, views.Resources.Get(ref.Resource), ref)
	})
	views.Resources.Upstream.Add(ctx, func(c workspace.ResourceChange) {
		if c.Resource.Synced && (c.Resource.Mirrored && isLookalike(c.After) || hasAudience(c.After) && workspace.MirrorOf(c.After) == nil) {
			lookalikes.Add(c.Ref())
		}
	})
}

func isLookalike(o *watch.Object) bool {
	_, marked := o.Mark(api.AnnotationMirror)
	return marked && workspace.MirrorOf(o) == nil && !o.Deleting
}

// unmark removes the annotation too, so that an empty label which the user sets later counts.
func unmark(ctx context.Context, r *workspace.Resource, ref workspace.Ref) error {
	if r == nil {
		return nil
	}
	o := r.Upstream.Get(ref.Namespace, ref.Name)
	if hasAudience(o) && workspace.MirrorOf(o) == nil {
		_, err := reveal(ctx, r, o) // That change brings it back here.
		return err
	} else if !r.Mirrored || !isLookalike(o) {
		return nil
	}
	metadata := map[string]any{"resourceVersion": o.ResourceVersion, "annotations": map[string]any{api.AnnotationMirror: nil, api.AnnotationApplied: nil}}
	if target, set := o.Mark(api.LabelTarget); set && target == "" {
		metadata["labels"] = map[string]any{api.LabelTarget: nil}
	}
	_, err := r.Upstream.Merge(ctx, o, map[string]any{"metadata": metadata})
	return err
}
