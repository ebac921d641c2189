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

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/publish"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// prepare makes all that the agent needs in the workspace, and returns its account's name. The SyncTarget owns
// it all, and so takes it along.
func (w *registered) prepare(ctx context.Context, needs rights.Needs, apis apis) (string, error) {
	if err := w.publish(ctx, needs.Set, apis); err != nil {
		return "", err
	}
	target, err := w.applyTarget(ctx, needs)
	if err != nil {
		return "", err
	}
	if needs, err = w.needsOf(ctx, target, needs); err != nil {
		return "", err
	}
	return needs.Account, w.grant(ctx, needs, target)
}

// needsOf adds what depends on the SyncTarget.
func (w *registered) needsOf(ctx context.Context, target *unstructured.Unstructured, needs rights.Needs) (_ rights.Needs, err error) {
	if target.GetDeletionTimestamp() != nil {
		return needs, errDeleting(target)
	}
	// Someone else may have made it the default, and the agent needs the right all the same.
	isDefault, _, _ := unstructured.NestedBool(target.Object, "spec", "default")
	needs.Default = needs.Default || isDefault
	needs.Account, err = w.findAccount(ctx, target.GetName(), target.GetUID())
	return needs, err
}

// grant leaves no moment in which an earlier account has the new rights, or a running agent has none.
func (w *registered) grant(ctx context.Context, needs rights.Needs, target *unstructured.Unstructured) error {
	owner := metav1.OwnerReference{APIVersion: target.GetAPIVersion(), Kind: target.GetKind(), Name: target.GetName(), UID: target.GetUID()}
	if err := w.unbind(ctx, needs, stale); err != nil {
		return err
	}
	for _, o := range install.Upstream(needs) {
		if err := w.applyOwned(ctx, o, owner); err != nil {
			return err
		}
	}
	return w.unbind(ctx, needs, dropped)
}

func (w *registered) publish(ctx context.Context, named resources.Set, apis apis) error {
	publisher, err := publish.New(apis.source, w.server.Config, w.server.HTTP)
	if err != nil {
		return err
	}
	if err := cmp.Or(publisher.Install(ctx, api.SyncTargetCRD()), publisher.Install(ctx, api.PlacementCRD())); err != nil {
		return err
	}
	for _, r := range named.All {
		if !apis.publishing || r.GroupResource() == resources.Events {
			continue
		}
		if _, err := publisher.Ensure(ctx, r.API); err != nil {
			return fmt.Errorf("publishing %s: %w", r.Name, err)
		}
		if err := publisher.CheckTypes(ctx, r.API); err != nil {
			return fmt.Errorf("publishing %s: %w", r.Name, err)
		}
	}
	return nil
}

func (w *registered) applyTarget(ctx context.Context, needs rights.Needs) (*unstructured.Unstructured, error) {
	spec := map[string]any{}
	if needs.Default {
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

func (w *registered) applyOwned(ctx context.Context, o install.Object, owner metav1.OwnerReference) error {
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
