package grant

import (
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// standing is what a binding in the workspace is to a registration.
type standing string

const (
	harmless standing = "harmless"
	// A stale binding gives the agent's roles to the account of an earlier registration. The roles keep their
	// names, so making them again would give that account its rights back.
	stale standing = "stale"
	// A usersStale binding is a stale one that was not granted here, and so is not ours to delete.
	usersStale standing = "usersStale"
	// A dropped binding is in a namespace that an earlier run named and this one does not.
	dropped standing = "dropped"
)

// standingOf takes a ClusterRoleBinding as a RoleBinding with no namespace.
func standingOf(b rbacv1.RoleBinding, needs rights.Needs) standing {
	name, owned := api.InstallName(needs.SyncTargetName), granted(&b, needs.SyncTargetName)
	agentsRole := b.RoleRef.Name == name || b.RoleRef.Name == name+install.NamespacedSuffix
	earlierAccount := slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool {
		return s.Namespace == api.AgentsNamespace && s.Name != needs.Account && isAccountOf(needs.SyncTargetName, s.Name)
	})
	switch {
	case !agentsRole || b.RoleRef.Kind == "Role" && b.Namespace != api.AgentsNamespace:
		return harmless
	case earlierAccount && owned:
		return stale
	case earlierAccount:
		return usersStale
	case owned && b.Name == name && b.Namespace != "" && b.Namespace != api.AgentsNamespace && !slices.Contains(needs.Namespaces, b.Namespace):
		return dropped
	}
	return harmless
}

// unbind deletes the workspace's bindings of one standing.
func (w Workspace) unbind(ctx context.Context, needs rights.Needs, doomed standing) error {
	for _, resource := range []string{"clusterrolebindings", "rolebindings"} {
		client := w.Dynamic.Resource(rbacv1.SchemeGroupVersion.WithResource(resource))
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, u := range list.Items {
			var binding rbacv1.RoleBinding
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &binding); err != nil {
				return err
			}
			switch standingOf(binding, needs) {
			case usersStale:
				return fmt.Errorf("upstream has a %s that would give the agent's rights to the credential of an earlier %s: delete it", Title(&u), needs.SyncTargetName)
			case doomed:
				if err := deleteBinding(ctx, client.Namespace(u.GetNamespace()), u.GetName(), needs.SyncTargetName); err != nil && !apierrors.IsNotFound(err) {
					return fmt.Errorf("deleting the %s: %w", Title(&u), err)
				}
			}
		}
	}
	return nil
}

// deleteBinding empties it first, since a binding counts for as long as any finalizer keeps it. The agent's own
// finalizer comes off, as no agent has the right to take it off any more.
func deleteBinding(ctx context.Context, client dynamic.ResourceInterface, name, target string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		u, err := client.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		unstructured.RemoveNestedField(u.Object, "subjects")
		u.SetFinalizers(slices.DeleteFunc(u.GetFinalizers(), func(f string) bool { return f == api.Finalizer(target) }))
		if _, err := client.Update(ctx, u, metav1.UpdateOptions{FieldManager: ApplyOptions(target).FieldManager}); err != nil {
			return err
		}
		return client.Delete(ctx, name, metav1.DeleteOptions{})
	})
}
