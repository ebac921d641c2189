package register

import (
	"context"
	"fmt"
	"path"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/command/install"
	"github.com/kcp-syncer/syncer/internal/kube/publish"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// prepare makes all that the agent needs in the workspace. The SyncTarget owns it, and so takes it along.
func (w *workspace) prepare(ctx context.Context, needs rights.Needs, apis apis) error {
	if err := w.publish(ctx, needs.Set, apis); err != nil {
		return err
	}
	target, err := w.applyTarget(ctx, needs)
	if err != nil {
		return err
	}
	// Someone else may have made it the default, and the agent needs the right all the same.
	needs.Default, _, _ = unstructured.NestedBool(target.Object, "spec", "default")
	owner := metav1.OwnerReference{APIVersion: target.GetAPIVersion(), Kind: target.GetKind(), Name: target.GetName(), UID: target.GetUID()}
	for _, o := range install.Upstream(needs) {
		if err := w.applyOwned(ctx, o, owner); err != nil {
			return err
		}
	}
	return w.revokeOthers(ctx, needs.Namespaces, owner)
}

func (w *workspace) publish(ctx context.Context, named resources.Set, apis apis) error {
	publisher, err := publish.New(apis.source, w.server.Config, w.server.HTTP)
	if err != nil {
		return err
	}
	if err := publisher.Install(ctx, api.SyncTargetCRD()); err != nil {
		return err
	}
	for _, r := range named.All {
		if !apis.publishing || r.GroupResource() == resources.Events {
			continue
		}
		if _, err := publisher.Ensure(ctx, r.API); err != nil {
			return fmt.Errorf("publishing %s: %w", r.Name, err)
		}
	}
	return nil
}

func (w *workspace) applyTarget(ctx context.Context, needs rights.Needs) (*unstructured.Unstructured, error) {
	spec := map[string]any{}
	if needs.Default {
		spec["default"] = true
	}
	target := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	target.SetGroupVersionKind(api.GroupVersion.WithKind(api.SyncTargetKind))
	target.SetName(needs.SyncTargetName)
	return w.server.Dynamic.Resource(api.SyncTargets).Apply(ctx, target.GetName(), target, applyOptions(target.GetName()))
}

// applyOptions has a manager for each target, so that each keeps its own owner reference on the Namespace.
func applyOptions(target string) metav1.ApplyOptions {
	return metav1.ApplyOptions{FieldManager: api.FieldManager + "-register-" + target, Force: true}
}

func (w *workspace) applyOwned(ctx context.Context, o install.Object, owner metav1.OwnerReference) error {
	u, err := install.Unstructured(o)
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
		return fmt.Errorf("upstream is still deleting the %s: run this again when it has gone", title(u))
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

// revokeOthers deletes the RoleBindings in namespaces that an earlier run named and this one does not.
func (w *workspace) revokeOthers(ctx context.Context, served []string, owner metav1.OwnerReference) error {
	bindings := w.server.Metadata.Resource(rbacv1.SchemeGroupVersion.WithResource("rolebindings"))
	list, err := bindings.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + api.InstallName(owner.Name)})
	if err != nil {
		return err
	}
	for _, b := range list.Items {
		if b.Namespace == install.UpstreamNamespace || slices.Contains(served, b.Namespace) || !slices.Contains(b.OwnerReferences, owner) {
			continue
		}
		if err := bindings.Namespace(b.Namespace).Delete(ctx, b.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func title(u *unstructured.Unstructured) string {
	return u.GetKind() + " " + path.Join(u.GetNamespace(), u.GetName())
}
