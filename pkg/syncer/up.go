package syncer

import (
	"context"
	"reflect"
	"slices"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// One object's status is written this often at most, after a first burst. The last value always arrives.
const (
	statusInterval = 200 * time.Millisecond
	statusBurst    = 10
)

// up shows the copy's state on the original.
func (p *pass) up(ctx context.Context) error {
	if !p.linked() {
		return nil
	}
	if err := p.markStarted(ctx); err != nil {
		return err
	}
	if err := p.pushStatus(ctx, p.copyStatus()); err != nil {
		return err
	}
	if shown := translate.ShowAllocated(p.resource.Kind, p.original, p.live.Unstructured); shown != nil && !p.facts.Paused {
		if err := p.amend(ctx, shown); err != nil {
			return err
		}
	}
	if p.resource.RunOnce && translate.Finished(p.original) {
		return p.unpin(ctx)
	}
	return nil
}

// amend changes values in the original's spec. Where upstream's lists are atomic, that would take a whole
// list from its owner, whose next server-side apply would conflict. So there the owners are put back.
func (p *pass) amend(ctx context.Context, amended *unstructured.Unstructured) error {
	originals := p.resource.originals
	if !p.resource.served.ServerSideApplyOnly || len(p.resource.Owned) == 0 {
		return p.adopt(originals.update(ctx, p.original, amended))
	}
	owners, err := p.server.Metadata.Resource(p.resource.served.GroupVersionResource).Namespace(p.key.namespace).Get(ctx, p.key.name, metav1.GetOptions{})
	if err != nil {
		return p.server.Explain(err)
	}
	if err := p.adopt(originals.update(ctx, p.original, amended)); err != nil || len(owners.ManagedFields) == 0 {
		return err
	}
	return p.adopt(originals.setMetadata(ctx, p.original, "managedFields", owners.ManagedFields))
}

func (p *pass) copyStatus() map[string]any {
	return translate.Status(p.original, p.live.Unstructured, !p.resource.served.ClusterStatus)
}

// markStarted can follow the copy's creation, since the copy's finalizer keeps it until it has been seen.
func (p *pass) markStarted(ctx context.Context) error {
	if !p.resource.RunOnce || translate.Started(p.original) {
		return nil
	}
	return p.adopt(p.resource.originals.annotate(ctx, p.original, api.AnnotationStarted, string(p.original.GetUID())))
}

func (p *pass) shows(status map[string]any) bool {
	shown, _ := p.original.Object["status"].(map[string]any)
	return len(status) == 0 && len(shown) == 0 || reflect.DeepEqual(status, shown)
}

// statusSent is a state in which upstream has taken all of the status that it will. A new list ends it, since
// one follows each change of a schema.
type statusSent struct {
	versions
	lists int64
}

// pushStatus writes the copy's status, now or a little later.
func (p *pass) pushStatus(ctx context.Context, status map[string]any) error {
	state := func() statusSent { return statusSent{p.versions(), p.lists.Load()} }
	if p.shows(status) || p.memo.statusSent == state() {
		return nil
	}
	if p.memo.statusWrites == nil {
		p.memo.statusWrites = rate.NewLimiter(rate.Every(statusInterval), statusBurst)
	}
	if !p.memo.statusWrites.Allow() {
		p.queue.AddAfter(p.key, statusInterval)
		return nil
	}
	err := p.writeStatus(ctx, status)
	if err == nil {
		// Upstream's schema may have pruned some of it, and sending it again would not help.
		p.memo.statusSent = state()
		p.agent.metrics.Synced(metrics.Up, p.key.resource, p.copySeen)
	}
	return err
}

func (p *pass) writeStatus(ctx context.Context, status map[string]any) error {
	if p.shows(status) {
		return nil
	}
	if status == nil {
		status = map[string]any{}
	}
	return p.adopt(p.resource.originals.setStatus(ctx, p.original, status, p.resource.served.UpstreamStatus))
}

// reportOutcome waits for the end of a run-once copy that is being deleted, and tells upstream of it.
func (p *pass) reportOutcome(ctx context.Context) error {
	if p.facts.Original.Finished || p.facts.Original.Deleting {
		return p.unpin(ctx)
	}
	if err := p.markStarted(ctx); err != nil {
		return err
	}
	var err error
	switch status := p.copyStatus(); {
	case translate.FinishedByItself(p.resource.Kind, p.live.Unstructured):
		err = p.writeStatus(ctx, status)
	case translate.Stopping(p.live.Unstructured):
		return nil
	default:
		err = p.fail(ctx, status, "was stopped in cluster "+p.Target+" before it finished")
	}
	if err != nil {
		return err
	}
	return p.unpin(ctx)
}

// abandon fails a run-once original whose copy is gone.
func (p *pass) abandon(ctx context.Context) error {
	if err := p.confirmNoCopy(ctx); err != nil {
		return err
	}
	if err := p.confirmOriginal(ctx); err != nil {
		return err
	}
	status, _ := p.original.Object["status"].(map[string]any)
	if err := p.fail(ctx, status, "has started before, and cluster "+p.Target+" has no copy of it"); err != nil || translate.Finished(p.original) {
		return err
	}
	// The kind's schema has no place for an outcome, so no later pass will see one.
	if p.holds(p.cached) {
		return p.release(ctx)
	}
	return blocked(reasonStopped, "it has started before, and is not run again: create it anew")
}

func (p *pass) fail(ctx context.Context, last map[string]any, what string) error {
	message := "It " + what + ", and is not run again."
	err := p.writeStatus(ctx, translate.Stopped(p.resource.Kind, last, message, time.Now()))
	if apierrors.IsInvalid(err) {
		return nil // The start mark still keeps it from running again.
	}
	return err
}

// unpin takes the agent's finalizer off the copy.
func (p *pass) unpin(ctx context.Context) error {
	if !slices.Contains(p.live.GetFinalizers(), api.Finalizer(p.Target)) {
		return nil
	}
	_, err := p.resource.copies.setMetadata(ctx, p.live, "finalizers", p.othersFinalizers(p.live.Unstructured))
	return err
}

// expire deletes a finished original whose time to live is over. Its copy then goes like any other.
func (p *pass) expire(ctx context.Context) error {
	if p.original == nil || p.facts.Paused || !p.facts.Original.Wanted || p.facts.Original.Deleting {
		return nil
	}
	at, expires := translate.Expiry(p.resource.Kind, p.original)
	switch {
	case !expires:
		return nil
	case time.Until(at) > 0:
		p.queue.AddAfter(p.key, time.Until(at))
		return nil
	}
	return p.resource.originals.remove(ctx, p.key.namespace, p.key.name, p.original.GetUID(), metav1.DeletePropagationBackground)
}
