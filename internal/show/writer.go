package show

import (
	"context"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// writer keeps the shown objects of one resource. It makes each write on condition that no other cluster's agent has written since.
type writer struct {
	kind     kinds.Kind
	upstream apply.Client
	// hasStatus says that the resource has a subresource for its status.
	hasStatus bool
	target    *workspace.Target
	remarks   *report.Remarks
}

// show takes what this cluster has to show under a name, or nil. It leaves a user's own object of that name alone.
func (w writer) show(ctx context.Context, ref workspace.Ref, local *unstructured.Unstructured) error {
	target := w.target.Get()
	if err := workspace.Listed(w.upstream, ref.Namespace); err != nil || target.Spec.Paused {
		return err
	}
	have, err := w.upstream.Load(ctx, w.upstream.Get(ref.Namespace, ref.Name))
	if err != nil {
		return err
	}
	var shown *unstructured.Unstructured
	if have != nil {
		if shown = have.Content; len(translate.ShownBy(shown)) == 0 || have.Deleting {
			return nil
		}
	}
	if target.Spec.Removing {
		local = nil
	}
	want, speaks := translate.Show(w.kind, target.Reference(), shown, local)
	if have, err = w.write(ctx, ref, have, want); err != nil || !speaks || !w.hasStatus {
		return err
	}
	if status := translate.ShownStatus(w.kind, local); len(status) > 0 && !reflect.DeepEqual(status, have.Content.Object["status"]) {
		_, err = w.upstream.SetStatus(ctx, have.Object, status, apply.StatusOptions{Subresource: true})
	}
	return err
}

func (w writer) write(ctx context.Context, ref workspace.Ref, have *apply.Object, want *unstructured.Unstructured) (*apply.Object, error) {
	switch {
	case have == nil && want == nil:
		return nil, nil
	case have == nil:
		made, err := w.upstream.Create(ctx, want)
		if apierrors.IsAlreadyExists(err) {
			return nil, queue.ErrStale
		}
		return made, err
	case want == nil:
		// If another cluster has just joined, its agent makes the object again.
		return nil, w.upstream.Delete(ctx, have.Object, metav1.DeletePropagationBackground)
	}
	same, edited := translate.SameShown(have.Content, want)
	if same {
		return have, nil
	}
	written, err := w.upstream.Update(ctx, have, want)
	if edited && err == nil && written.ResourceVersion != have.ResourceVersion {
		w.remarks.Flash(ref, api.ReasonUndone, "the edit was undone, since this only shows the cluster's own object: ask its operator, or make one of another name")
	}
	return written, err
}
