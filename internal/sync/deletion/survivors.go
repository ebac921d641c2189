package deletion

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Vouch marks a child as belonging to the workspace. Once the child has lost its controller, nothing else shows whose it is.
func (d *Deleter) Vouch(ctx context.Context, child workspace.Relative) error {
	if child.Resource.Cluster.Edited(child.Object) {
		return nil
	}
	_, err := child.Resource.Cluster.Merge(ctx, child.Object, map[string]any{
		"metadata": map[string]any{"uid": child.UID, "annotations": map[string]string{api.AnnotationEdited: d.origin}},
	})
	return err
}

// spare makes a child's Namespace its second owner. The cluster's garbage collector then keeps the child, and only removes the deleted owner.
func (d *Deleter) spare(ctx context.Context, namespace string, child workspace.Relative) error {
	keeper := d.namespaces.Get("", namespace)
	if keeper == nil || Spared(child.Object) {
		return nil
	}
	owners := append(child.Owners(), metav1.OwnerReference{APIVersion: "v1", Kind: keeperKind, Name: keeper.Name, UID: keeper.UID})
	_, err := child.Resource.Cluster.Merge(ctx, child.Object, map[string]any{"metadata": map[string]any{
		"resourceVersion": child.ResourceVersion, "ownerReferences": owners, "annotations": map[string]string{api.AnnotationEdited: d.origin},
	}})
	return err
}

const keeperKind = "Namespace"

func isKeeper(ref metav1.OwnerReference) bool { return ref.Kind == keeperKind }

// Spared reports whether the agent has given a child that second owner.
func Spared(child *watch.Object) bool {
	_, vouched := child.Mark(api.AnnotationEdited)
	return vouched && slices.ContainsFunc(child.Owners(), isKeeper)
}

// Unspare takes that owner off again, so that the child goes with its next controller.
func Unspare(ctx context.Context, child workspace.Relative) (*apply.Object, error) {
	return child.Resource.Cluster.SetMetadata(ctx, child.Object, "ownerReferences", slices.DeleteFunc(child.Owners(), isKeeper))
}

// Disown takes a deleted owner off the upstream objects that are to outlast it, and to which users have given it. kcp's collector
// cannot do that for a published kind, since its strategic merge patch is refused there, and the owner would wait for good. A mirror
// loses its controller when its child does.
func (d *Deleter) Disown(ctx context.Context, owner *watch.Object) error {
	policy := storedPolicy(owner)
	if policy == "" {
		return nil
	}
	for _, r := range d.resources.All() {
		objects, err := wholeIn(ctx, r, owner.Namespace)
		for _, o := range objects {
			if err != nil || !o.Mentions(string(owner.UID)) || workspace.MirrorOf(o) != nil && controlledBy(o, owner.UID) {
				continue
			}
			kept := slices.DeleteFunc(o.Owners(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID })
			if len(kept) < len(o.Owners()) && (len(kept) > 0 || policy == metav1.DeletePropagationOrphan) {
				_, err = r.Upstream.SetMetadata(ctx, o, "ownerReferences", kept)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wholeIn returns a published resource's upstream objects with their content. It asks kcp only if the cache lacks some of that.
func wholeIn(ctx context.Context, r *workspace.Resource, namespace string) ([]*watch.Object, error) {
	if kinds.AlwaysSynced(r.Name) {
		return nil, nil
	}
	if cached := r.Upstream.In(namespace); !slices.ContainsFunc(cached, func(o *watch.Object) bool { return !o.Whole() }) {
		return cached, nil
	}
	return r.Upstream.List(ctx, namespace, "")
}
