package register

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// grant makes the agent's account and roles, which the SyncTarget owns and takes along when it is deleted.
// It leaves no moment in which an earlier account has the new rights, or a running agent has none.
func (w *upstream) grant(ctx context.Context, needs rights.Needs, target *unstructured.Unstructured) error {
	owner := metav1.OwnerReference{APIVersion: target.GetAPIVersion(), Kind: target.GetKind(), Name: target.GetName(), UID: target.GetUID()}
	if err := w.unbind(ctx, needs, stale); err != nil {
		return err
	}
	for _, o := range upstreamObjects(needs) {
		if err := w.applyOwned(ctx, o, owner); err != nil {
			return err
		}
	}
	return w.unbind(ctx, needs, dropped)
}

// publish installs our own CRDs. For a narrowed agent, which may not, it also publishes the cluster's resources.
func (w *upstream) publish(ctx context.Context, apis apis) error {
	p := publisher.New(apis.source, w.server.REST, false)
	if err := cmp.Or(p.Install(ctx, api.SyncTargetCRD()), p.Install(ctx, api.PlacementCRD())); err != nil {
		return err
	}
	if len(apis.needs.Namespaces) == 0 {
		return nil
	}
	for _, r := range apis.needs.All {
		if r.GroupResource() == resources.Events {
			continue
		}
		if _, err := p.Ensure(ctx, r.API); err != nil {
			return fmt.Errorf("publishing %s: %w", r.Name, err)
		}
		if err := p.CheckTypes(ctx, r.API); err != nil {
			return fmt.Errorf("publishing %s: %w", r.Name, err)
		}
	}
	return nil
}

func (w *upstream) applyTarget(ctx context.Context, needs rights.Needs, isDefault bool) (*unstructured.Unstructured, error) {
	spec := map[string]any{}
	if isDefault {
		spec["default"] = true
	}
	target := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	target.SetGroupVersionKind(api.GroupVersion.WithKind(api.SyncTargetKind))
	target.SetName(needs.SyncTargetName)
	target.SetLabels(needs.Labels)
	return w.server.Dynamic.Resource(api.SyncTargets).Apply(ctx, target.GetName(), target, applyOptions(target.GetName()))
}

// applyOptions has a manager for each target, so that each keeps its own owner reference on the Namespace.
func applyOptions(target string) metav1.ApplyOptions {
	return metav1.ApplyOptions{FieldManager: api.FieldManager + "-register-" + target, Force: true}
}

func (w *upstream) applyOwned(ctx context.Context, o runtime.Object, owner metav1.OwnerReference) error {
	u, err := toUnstructured(o)
	if err != nil {
		return err
	}
	resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
	client := w.server.Dynamic.Resource(resource).Namespace(u.GetNamespace())
	have, err := client.Get(ctx, u.GetName(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		u.SetOwnerReferences([]metav1.OwnerReference{owner})
	case err != nil:
		return err
	case have.GetDeletionTimestamp() != nil:
		return errDeleting(u)
	case slices.ContainsFunc(have.GetOwnerReferences(), isSyncTarget):
		u.SetOwnerReferences([]metav1.OwnerReference{owner})
	case resource != namespaces: // A Namespace of the user's is used, but must outlast the SyncTarget.
		return fmt.Errorf("upstream has a %s that no SyncTarget owns: delete it, or choose another name for the cluster", title(u))
	}
	if _, err := client.Apply(ctx, u.GetName(), u, applyOptions(owner.Name)); err != nil {
		return fmt.Errorf("applying the %s: %w", title(u), err)
	}
	return nil
}

func isSyncTarget(owner metav1.OwnerReference) bool {
	return owner.Kind == api.SyncTargetKind && path.Dir(owner.APIVersion) == api.Group
}

func errDeleting(u *unstructured.Unstructured) error {
	return fmt.Errorf("upstream is still deleting the %s: run this again when it has gone", title(u))
}

func title(u *unstructured.Unstructured) string {
	return u.GetKind() + " " + path.Join(u.GetNamespace(), u.GetName())
}
