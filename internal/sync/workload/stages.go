package workload

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// StageWith names the function that says which edits must wait. A feature calls it in its Setup.
func (c *Controller) StageWith(stager workspace.Stager) { c.observer.stager = stager }

// observeStanding is for an object that runs here, or is to. Stages never keep a copy from leaving.
func (b *observer) observeStanding(ctx context.Context, o *object) (err error) {
	facts, original := o.facts.Original, o.original
	if facts == nil || facts.Deleting {
		original = nil
	}
	var copied *watch.Object
	if o.copy != nil {
		copied = o.copy.Object
	}
	if b.stager == nil || original == nil && copied == nil || original != nil && !facts.Wanted {
		return nil
	}
	o.standing, err = b.stager(ctx, o.resource, o.Ref, original, copied)
	o.facts.Waits = o.standing.Waits
	return err
}

// postpone keeps the copy as it is, and lets only its replicas follow. A state that makes no difference here need not wait.
func (d down) postpone(ctx context.Context, o *object) error {
	if o.copy != nil && !o.linked() {
		return nil
	}
	want, err := d.translate(ctx, o)
	switch {
	case err != nil:
		return err
	case o.copy != nil && !workspace.Compare(o.copy, want).Edited:
		return d.converge(ctx, o, want)
	}
	if err := d.hold(ctx, o); err != nil || o.copy == nil {
		return err
	}
	patch := want.ScaleOnly(o.copy.Content)
	if patch == nil {
		return nil
	}
	scaled := o.proposal(want)
	scaled.Want = o.copy.Content.DeepCopy()
	scaled.Want.Object["spec"].(map[string]any)["replicas"] = translate.Replicas.Get(want.Object.Object)
	if err := d.guards.admit(ctx, scaled); err != nil {
		return err
	}
	return o.setCopy(o.resource.Cluster.Merge(ctx, o.copy.Object, patch))
}

// condemn records a confirmed deletion on the copy. One that orphans stops nothing, and so is carried out at once.
func (r removal) condemn(ctx context.Context, o *object) error {
	deletion, err := r.deletions.Prepare(ctx, o.original, workspace.Relative{Object: o.copy.Object, Resource: o.resource})
	if err != nil {
		return err
	} else if deletion.Orphans() {
		return deletion.Send(ctx)
	}
	if !isCondemned(o.copy.Object) {
		if err := o.setCopy(o.resource.Cluster.Annotate(ctx, o.copy.Object, api.AnnotationCondemned, string(o.original.UID))); err != nil {
			return err
		}
	}
	return r.release(ctx, o)
}

// isCondemned is false again once a new original has adopted the copy.
func isCondemned(copied *watch.Object) bool {
	uid, marked := copied.Mark(api.AnnotationCondemned)
	return marked && uid == string(workspace.UpstreamUID(copied))
}
