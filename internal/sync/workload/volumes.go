package workload

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// volumes marks the claims that the cluster makes from a StatefulSet's templates. Nothing here deletes or
// changes a claim that only has such a name.
type volumes struct {
	claims         workspace.View
	resources      *workspace.Resources
	target, origin string
}

func bound(claim *watch.Object) bool { return claim.Text("spec.volumeName") != "" }

// named returns the claims that have the names which a state of the object would give them.
func (v volumes) named(ctx context.Context, o *object, state *unstructured.Unstructured) ([]*watch.Object, error) {
	if o.resource.ClaimTemplates == "" || o.resource.ClaimTemplates.Get(state.Object) == nil {
		return nil, nil
	}
	claims, err := v.claims.List(ctx, o.Namespace)
	return slices.DeleteFunc(claims, func(claim *watch.Object) bool { return claim.Deleting || !o.resource.MakesClaim(state, claim.Name) }), err
}

// mark gives the origin label to a copy's claims, while the copy is still there to show whose they are.
func (v volumes) mark(ctx context.Context, o *object) error {
	claims, err := v.named(ctx, o, o.copy.Content)
	for _, claim := range claims {
		if err == nil && !v.claims.Labelled(claim) && workspace.MadeSince(claim, o.copy.Object) {
			_, err = v.claims.Label(ctx, claim, api.LabelOrigin, v.origin)
		}
	}
	return err
}

// leave marks the claims of the Pods that an edit is about to take away, if they are still to go with their original.
func (v volumes) leave(ctx context.Context, o *object, next *unstructured.Unstructured) error {
	if !translate.DeletesClaims(o.original.Content) || !translate.DropsPods(o.copy.Content, next) {
		return nil
	}
	claims, err := v.named(ctx, o, o.copy.Content)
	for _, claim := range claims {
		if err == nil && v.claims.Labelled(claim) && translate.HasPodFor(o.copy.Content, claim.Name) && !translate.HasPodFor(next, claim.Name) {
			_, err = v.claims.Annotate(ctx, claim, api.AnnotationGoesWith, string(o.original.UID))
		}
	}
	return err
}

// delete does what the retention policy of a deleted original asks for. As in a plain cluster, that covers only the claims which
// have had a Pod under that policy, and which have no other owner. The cluster keeps each claim until its Pod has stopped.
func (v volumes) delete(ctx context.Context, o *object) error {
	claims, err := v.named(ctx, o, o.copy.Content)
	for _, claim := range claims {
		covered := translate.HasPodFor(o.copy.Content, claim.Name) || claim.Decode().GetAnnotations()[api.AnnotationGoesWith] == string(o.original.UID)
		if err == nil && covered && v.claims.Labelled(claim) && claim.Managers == nil && len(claim.Owners()) == 0 {
			err = v.deleteClaim(ctx, o.Namespace, claim)
		}
	}
	return err
}

// deleteClaim deletes the mirror instead if another party has a finalizer on that. The claim then goes once that is off.
func (v volumes) deleteClaim(ctx context.Context, namespace string, claim *watch.Object) error {
	if r := v.resources.Get(kinds.Claims); r != nil {
		mirror, err := r.Upstream.Fetch(ctx, namespace, claim.Name)
		switch {
		case err != nil:
			return err
		case !workspace.IsMirror(mirror, v.target):
		case len(mirror.Owners()) > 0:
			return nil
		case r.AwaitsFinalizers(mirror.Finalizers):
			return r.Upstream.Delete(ctx, mirror, metav1.DeletePropagationBackground)
		}
	}
	klog.FromContext(ctx).Info("Deleting a claim, as the retention policy of its deleted owner asks", "object", klog.KRef(claim.Namespace, claim.Name))
	return v.claims.Delete(ctx, claim, metav1.DeletePropagationBackground)
}

// retain marks the claims as kept, and reports whether the object leaves a volume behind.
func (v volumes) retain(ctx context.Context, o *object, state *unstructured.Unstructured) (hasData bool, _ error) {
	claims, err := v.named(ctx, o, state)
	for _, claim := range claims {
		if err == nil && v.claims.Labelled(claim) && workspace.RetainedIn(claim) != v.target {
			_, err = v.claims.Annotate(ctx, claim, api.AnnotationRetained, v.target)
		}
	}
	return slices.ContainsFunc(claims, bound), err
}

// reclaim undoes retain, for an original that has come back. The mark does not show whose a claim is: unregister and
// earlier releases put it on the operator's too.
func (v volumes) reclaim(ctx context.Context, o *object) error {
	claims, err := v.named(ctx, o, o.original.Content)
	for _, claim := range claims {
		if err == nil && workspace.RetainedIn(claim) == v.target {
			_, err = v.claims.Annotate(ctx, claim, api.AnnotationRetained, "")
		}
	}
	return err
}
