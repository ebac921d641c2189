package mirror

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// keepOwners adds to a wanted mirror the owners that users have given it. It never puts a deleted owner back, which kcp's garbage
// collector has taken off so that the mirror stays.
func (p *pair) keepOwners(ctx context.Context, want *unstructured.Unstructured) error {
	shown := p.mirror.Content.GetOwnerReferences()
	if p.owner != nil && p.owner.Deleting {
		want.SetOwnerReferences(shown)
		return nil
	}
	owners := want.GetOwnerReferences()
	for _, ref := range owners {
		if slices.ContainsFunc(shown, sameOwner(ref)) {
			continue
		}
		if stays, err := ownerStays(ctx, p.parent.Resource, p.Namespace, ref); !stays {
			return cmp.Or(err, queue.ErrStale)
		}
	}
	for _, ref := range translate.UsersOwners(shown) {
		if !slices.ContainsFunc(owners, sameOwner(ref)) {
			owners = append(owners, ref)
		}
	}
	want.SetOwnerReferences(owners)
	return nil
}

func sameOwner(ref metav1.OwnerReference) func(metav1.OwnerReference) bool {
	return func(other metav1.OwnerReference) bool { return other.UID == ref.UID }
}

// ownerStays asks kcp whether it has an owner, and is not deleting it.
func ownerStays(ctx context.Context, r *workspace.Resource, namespace string, ref metav1.OwnerReference) (bool, error) {
	owner, err := r.Upstream.Fetch(ctx, namespace, ref.Name)
	return owner != nil && owner.UID == ref.UID && !owner.Deleting, err
}
