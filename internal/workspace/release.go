package workspace

import (
	"context"
	"maps"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// Release lets go of an original for a cluster, by writing what translate.Released says, and returns the original as it then is.
// The status is written first, so that the finalizer stays on until all else is done, and a failed attempt is repeated.
func (r *Resource) Release(ctx context.Context, original *apply.Object, leaving translate.Leaving) (*apply.Object, error) {
	status, _ := translate.Released(r.Kind, original.Content, leaving).Object["status"].(map[string]any)
	if status == nil {
		status = translate.KeepOwnStatus(original.Content, nil, translate.StatusWriters{Upstream: original.OthersStatus()})
	}
	original, err := r.WriteStatus(ctx, original, status)
	if err != nil && !apierrors.IsInvalid(err) { // The kind's schema may have no place for that status.
		return nil, err
	}
	// The answer may show that another cluster has taken the original meanwhile.
	released := translate.Released(r.Kind, original.Content, leaving)
	delete(released.Object, "status")
	if written, has := original.Content.Object["status"]; has {
		released.Object["status"] = written
	}
	return r.Amend(ctx, original, released)
}

// Amend writes the agent's changes to an original. Where upstream's lists are atomic, changing an allocated value would take a
// whole list from its field manager, whose next server-side apply would conflict. So there the managers are put back.
func (r *Resource) Amend(ctx context.Context, original *apply.Object, amended *unstructured.Unstructured) (*apply.Object, error) {
	originals := r.Upstream
	if !r.Served.ServerSideApplyOnly || onlyAdds(original.Content, amended) {
		return originals.Update(ctx, original, amended)
	}
	before, err := originals.ManagedFields(ctx, original)
	if err != nil {
		return nil, err
	}
	written, err := originals.Update(ctx, original, amended)
	if err != nil || len(before) == 0 {
		return written, err
	}
	return originals.SetMetadata(ctx, written.Object, "managedFields", before)
}

// onlyAdds reports whether all that an object has outside its metadata stays as it is.
func onlyAdds(before, after *unstructured.Unstructured) bool {
	content := maps.Clone(before.Object)
	delete(content, "metadata")
	return isWithin(content, after.Object)
}

func isWithin(part, whole any) bool {
	fields, isMap := part.(map[string]any)
	others, bothMaps := whole.(map[string]any)
	if !isMap || !bothMaps {
		return reflect.DeepEqual(part, whole)
	}
	for key, value := range fields {
		if !isWithin(value, others[key]) {
			return false
		}
	}
	return true
}

// RemoveMirror deletes a target's mirror and leaves the child alone. No agent may take this deletion for a user's order. So the
// finalizer comes off first.
func RemoveMirror(ctx context.Context, mirrors apply.Client, mirror *watch.Object, target string) error {
	if Holds(mirror, target) {
		released, err := mirrors.SetMetadata(ctx, mirror, "finalizers", FinalizersWithout(mirror, target))
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		mirror = released.Object
	}
	if mirror.Deleting {
		return nil
	}
	return DeleteMirror(ctx, mirrors, mirror)
}

// DeleteMirror fails if the mirror has changed. Another cluster may have taken its name over, and would then delete its own child.
func DeleteMirror(ctx context.Context, mirrors apply.Client, mirror *watch.Object) error {
	return mirrors.DeleteWith(ctx, mirror, metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: &metav1.Preconditions{ResourceVersion: &mirror.ResourceVersion},
	})
}
