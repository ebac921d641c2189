package workload

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// mirrorRetry is how soon an original looks again for a mirror that may be on the way.
	mirrorRetry = 10 * time.Second
	// mirrorLag is how long a status waits for mirrors at most, and watchSkew how much later than it a child's change may arrive.
	mirrorLag = 2 * time.Second
	watchSkew = 20 * time.Millisecond
)

// up shows a copy's state on its original.
type up struct {
	lineage *workspace.Lineage
	backlog Backlog
	metrics *metrics.Metrics
	sharing sharing
	target  string
}

// report writes the status, and the values that the cluster has allocated.
func (u up) report(ctx context.Context, o *object) error {
	if !o.linked() || !u.concerns(o) {
		return nil
	}
	follows := o.location.Speaker != nil
	if follows && u.awaitsMirrors(o) {
		return nil
	}
	if err := u.sharing.report(ctx, o); err != nil || follows {
		return err
	}
	if err := markStarted(ctx, o); err != nil {
		return err
	}
	if err := showAnnotation(ctx, o); err != nil {
		return err
	}
	if u.awaitsMirrors(o) {
		return nil
	}
	if err := u.showStatus(ctx, o); err != nil {
		return err
	}
	if !o.facts.Paused {
		if err := u.showChoices(ctx, o); err != nil {
			return err
		}
	}
	if o.resource.RunOnce && translate.Finished(o.original.Content) {
		return releaseCopy(ctx, o)
	}
	return nil
}

// concerns reports whether this cluster has a say in the status. One that is leaving has none once another has taken over.
// A quota can be in several clusters, and shows its use in the first that has its Namespace.
func (u up) concerns(o *object) bool {
	if o.resource.Governs {
		placed := workspace.LabelOf(o.original.Object).Or(workspace.LabelOf(o.namespace)).Placed()
		return placed.Has(u.target) && placed.Primary() == u.target
	}
	return o.facts.Original.Wanted || !o.othersHold()
}

func (u up) showStatus(ctx context.Context, o *object) error {
	status, err := u.sharing.sum(o)
	if err == nil {
		err = u.retarget(o, status)
	}
	if o.standing.Halt != "" {
		translate.ShowHalt(o.original.Content, status, o.standing.Halt)
	}
	if err != nil || !workspace.ShowsStatus(o.original, status) && u.sharing.tooSoon(o) {
		return err
	}
	written, pause, err := o.Memo.status.Push(ctx, o.resource, o.original, o.copy, status, u.metrics)
	if o.After(pause); written != o.original && o.location.Peers != nil {
		o.Memo.shared.summed = time.Now()
	}
	return o.setOriginal(written, err)
}

// retarget has the references in a status, such as those to a CronJob's Jobs, name upstream's objects.
func (u up) retarget(o *object, status map[string]any) error {
	if o.resource.StatusReferences == "" {
		return nil
	}
	uids, err := u.lineage.UIDs(o.Namespace, translate.StatusReferents(o.resource.Kind, status))
	if slices.Contains(slices.Collect(maps.Values(uids)), "") {
		o.After(mirrorRetry)
	}
	uids.RetargetStatus(o.resource.Kind, status, o.Namespace)
	return err
}

// awaitsMirrors lets the mirrors in a namespace go first, so that whoever sees a Job complete also finds its Pods.
func (u up) awaitsMirrors(o *object) bool {
	if len(o.resource.PodSpecs) > 0 && !o.resource.IsPod && u.backlog.Behind(o.Namespace, o.copy.Seen.Add(watchSkew)) {
		o.Memo.waiting = cmp.Or(o.Memo.waiting, time.Now())
		if waited := time.Since(o.Memo.waiting); waited < mirrorLag {
			o.After(min(watchSkew+waited/2, mirrorLag-waited))
			return true
		}
	}
	o.Memo.waiting = time.Time{}
	return false
}

// showChoices writes what the cluster has chosen outside the status: allocated values, replicas, and an owner.
func (u up) showChoices(ctx context.Context, o *object) error {
	if shown := translate.ShowGenerated(o.resource.Kind, o.original.Content, o.copy.Content); shown != nil {
		if err := o.setOriginal(o.resource.Amend(ctx, o.original, shown)); err != nil {
			return err
		}
	}
	if shown := translate.ShowScale(o.original.Content, o.copy.Content); o.scaled && shown != nil && o.location.Peers == nil {
		if err := o.setOriginal(o.resource.Upstream.Update(ctx, o.original, shown)); err != nil {
			return err
		}
		o.Memo.echo = o.original.Content.GetGeneration()
	}
	if len(o.resource.Adopters) == 0 || o.facts.Original.Deleting {
		return nil
	}
	return u.showAdopter(ctx, o)
}

func (u up) showAdopter(ctx context.Context, o *object) error {
	var adopter *metav1.OwnerReference
	if ref := o.copy.Controller(); ref != nil {
		parent, err := u.lineage.Parent(ctx, o.Namespace, workspace.Relative{Object: o.copy.Object, Resource: o.resource})
		if parent.Object == nil || !slices.Contains(o.resource.Adopters, ref.Kind) {
			return err
		}
		owner := u.lineage.Upstream(o.Namespace, parent)
		if owner == nil {
			o.After(mirrorRetry)
		}
		if owner == nil || owner.Deleting {
			return nil
		}
		adopter, ref.UID = ref, owner.UID
	}
	if shown := translate.ShowAdopter(o.original.Content, adopter); shown != nil {
		return o.setOriginal(o.resource.Upstream.Update(ctx, o.original, shown))
	}
	return nil
}

// reportEnd waits for the end of a run-once copy that is being deleted, and tells upstream of it.
func (u up) reportEnd(ctx context.Context, o *object) error {
	if o.facts.Original.Finished || o.facts.Original.Deleting && !o.facts.Original.Finalizing {
		return releaseCopy(ctx, o)
	}
	err := markStarted(ctx, o)
	switch {
	case err != nil:
	case translate.FinishedByItself(o.resource.Kind, o.copy.Content):
		err = writeStatus(ctx, o, copyStatus(o))
	case translate.Stopping(o.copy.Content):
		return nil
	default:
		err = fail(ctx, o, copyStatus(o), "was stopped in cluster "+u.target+" before it finished")
	}
	if err != nil {
		return err
	}
	return releaseCopy(ctx, o)
}

func copyStatus(o *object) map[string]any {
	status := translate.Status(o.original.Content, o.copy.Content, !o.resource.Served.ClusterStatus)
	if merge := o.resource.Status; merge != nil {
		shown, _ := o.original.Content.Object["status"].(map[string]any)
		status = merge(shown, status)
	}
	if o.Resource == kinds.ResourceQuotas {
		translate.ShowCounts(o.original.Content, status)
	}
	return status
}

func writeStatus(ctx context.Context, o *object, shown map[string]any) error {
	return o.setOriginal(o.resource.WriteStatus(ctx, o.original, shown))
}

// writeStatusIfValid is writeStatus for a status that the kind's schema may have no place for.
func writeStatusIfValid(ctx context.Context, o *object, status map[string]any) error {
	if err := writeStatus(ctx, o, status); !apierrors.IsInvalid(err) {
		return err
	}
	return nil
}

func fail(ctx context.Context, o *object, last map[string]any, what string) error {
	return writeStatusIfValid(ctx, o, translate.Stopped(o.resource.Kind, last, "It "+what+", and is not run again.", time.Now()))
}

// markStarted can follow the copy's creation, since the copy's finalizer keeps it until it has been seen.
func markStarted(ctx context.Context, o *object) error {
	if !o.resource.RunOnce || translate.Started(o.original.Content) {
		return nil
	}
	return o.setOriginal(o.resource.Upstream.Annotate(ctx, o.original.Object, api.AnnotationStarted, string(o.original.UID)))
}

func showAnnotation(ctx context.Context, o *object) error {
	key := o.resource.Shown
	if key == "" {
		return nil
	}
	if value := o.copy.Content.GetAnnotations()[key]; value != "" && value != o.original.Content.GetAnnotations()[key] {
		return o.setOriginal(o.resource.Upstream.Annotate(ctx, o.original.Object, key, value))
	}
	return nil
}

// expire deletes a finished original whose time to live is over. Its copy then goes like any other.
func expire(ctx context.Context, o *object) error {
	if o.original == nil || o.facts.Paused || !o.facts.Original.Wanted || o.facts.Original.Deleting {
		return nil
	}
	at, expires := translate.Expiry(o.resource.Kind, o.original.Content)
	if rest := time.Until(at); !expires {
		return nil
	} else if rest > 0 {
		o.After(rest)
		return nil
	}
	return o.resource.Upstream.Delete(ctx, o.original.Object, metav1.DeletePropagationBackground)
}
