// Package grant gives an agent its account, its rights and its token in one workspace. register and onboard both use it. It
// writes only what is missing or different, so it can be run at any time.
package grant

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/identity"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Workspace is one workspace, as its administrator reaches it.
type Workspace struct{ *connect.Server }

// Holder is the ServiceAccount for which a token is issued, and the Secret to which that token is bound.
type Holder struct {
	Namespace       string
	Account, Anchor identity.Named
}

// Has reports whether a token was issued for this very account and Secret.
func (h Holder) Has(claims identity.Claims) bool {
	return claims.Kubernetes.Account == h.Account && claims.Kubernetes.Anchor == h.Anchor
}

// Grant makes the agent's account and roles, which the SyncTarget owns and takes along when it is deleted.
// It leaves no moment in which an earlier account has the new rights, or a running agent has none.
func (w Workspace) Grant(ctx context.Context, needs rights.Needs, target metav1.Object) (Holder, error) {
	if err := w.unbind(ctx, needs, stale); err != nil {
		return Holder{}, err
	}
	holder, err := w.Keep(ctx, Objects(needs), target)
	if err != nil {
		return holder, err
	}
	return holder, w.unbind(ctx, needs, dropped)
}

// Keep has a SyncTarget own some objects, and returns the account among them.
func (w Workspace) Keep(ctx context.Context, objects []runtime.Object, target metav1.Object) (holder Holder, _ error) {
	owner := metav1.OwnerReference{APIVersion: api.GroupVersion.String(), Kind: api.SyncTargetKind, Name: target.GetName(), UID: target.GetUID()}
	for _, o := range objects {
		kept, err := w.keep(ctx, o, owner)
		if err != nil {
			return holder, err
		}
		switch named := (identity.Named{Name: kept.GetName(), UID: kept.GetUID()}); o.(type) {
		case *corev1.ServiceAccount:
			holder.Namespace, holder.Account = kept.GetNamespace(), named
		case *corev1.Secret:
			holder.Anchor = named
		}
	}
	return holder, nil
}

// IssueToken binds the token to the account's Secret, so that a kcp which revokes tokens ends it with the SyncTarget.
func (w Workspace) IssueToken(ctx context.Context, h Holder) (string, error) {
	return identity.Issue(ctx, w.Dynamic, identity.Request{Namespace: h.Namespace, Account: h.Account.Name, Anchor: h.Anchor, Lifetime: credentials.Lifetime})
}

// ApplyOptions has a manager for each target, so that each keeps its own owner reference on the Namespace.
func ApplyOptions(target string) metav1.ApplyOptions {
	return metav1.ApplyOptions{FieldManager: api.FieldManager + "-register-" + target, Force: true}
}

func (w Workspace) keep(ctx context.Context, o runtime.Object, owner metav1.OwnerReference) (*unstructured.Unstructured, error) {
	u, err := ToUnstructured(o)
	if err != nil {
		return nil, err
	}
	resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
	client := w.Dynamic.Resource(resource).Namespace(u.GetNamespace())
	have, err := client.Get(ctx, u.GetName(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		u.SetOwnerReferences([]metav1.OwnerReference{owner})
	case err != nil:
		return nil, err
	case have.GetDeletionTimestamp() != nil:
		return nil, errDeleting(Title(u))
	case slices.ContainsFunc(have.GetOwnerReferences(), isSyncTarget), resource != workspace.Namespaces && granted(have, owner.Name):
		u.SetOwnerReferences([]metav1.OwnerReference{owner})
	case resource != workspace.Namespaces: // A Namespace of the user's is used, but must outlast the SyncTarget.
		return nil, fmt.Errorf("upstream has a %s that no SyncTarget owns: delete it, or choose another name for the cluster", Title(u))
	}
	if err == nil && current(have, u) {
		return have, nil
	}
	if have, err = client.Apply(ctx, u.GetName(), u, ApplyOptions(owner.Name)); err != nil {
		return nil, fmt.Errorf("applying the %s: %w", Title(u), err)
	}
	return have, nil
}

// current reports whether an object has all that is wanted. It may have more labels and owners, but no more rules or subjects.
func current(have, want *unstructured.Unstructured) bool {
	for key, value := range want.Object {
		if key != "metadata" && key != "spec" && !reflect.DeepEqual(have.Object[key], value) { // A Namespace's spec is the server's.
			return false
		}
	}
	lacks := func(owner metav1.OwnerReference) bool { return !ownedBy(have.GetOwnerReferences(), owner.UID) }
	return labels.SelectorFromValidatedSet(want.GetLabels()).Matches(labels.Set(have.GetLabels())) && !slices.ContainsFunc(want.GetOwnerReferences(), lacks)
}

// granted reports whether an object was made for a target's agent. It has no owner if the SyncTarget was deleted with --cascade=orphan.
func granted(o metav1.Object, target string) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), isSyncTarget) ||
		slices.ContainsFunc(o.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == ApplyOptions(target).FieldManager })
}

func isSyncTarget(owner metav1.OwnerReference) bool {
	return owner.Kind == api.SyncTargetKind && path.Dir(owner.APIVersion) == api.Group
}

func errDeleting(title string) error {
	return fmt.Errorf("upstream is still deleting the %s: run this again when it has gone", title)
}

// Title names an object in a message.
func Title(u *unstructured.Unstructured) string {
	return u.GetKind() + " " + path.Join(u.GetNamespace(), u.GetName())
}
