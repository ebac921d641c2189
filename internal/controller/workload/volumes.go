package workload

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// volumes marks the claims that the cluster makes from a StatefulSet's templates. Nothing here deletes one, or
// changes one that only has such a name.
type volumes struct {
	claims         controller.View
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
		if err == nil && !v.claims.Labelled(claim) && controller.MadeSince(claim, o.copy.Object) {
			_, err = v.claims.Label(ctx, claim, api.LabelOrigin, v.origin)
		}
	}
	return err
}

// retain marks the claims as kept, and reports whether the object leaves a volume behind.
func (v volumes) retain(ctx context.Context, o *object, state *unstructured.Unstructured) (hasData bool, _ error) {
	claims, err := v.named(ctx, o, state)
	for _, claim := range claims {
		if err == nil && v.claims.Labelled(claim) && controller.RetainedIn(claim) != v.target {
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
		if err == nil && controller.RetainedIn(claim) == v.target {
			_, err = v.claims.Annotate(ctx, claim, api.AnnotationRetained, "")
		}
	}
	return err
}
