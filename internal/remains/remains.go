// Package remains takes what a workspace has left out of a cluster. It deletes no claim, and no namespace that has one. Both
// unregister and the agent use it.
package remains

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/find"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Remains are what a cluster has of one workspace.
type Remains struct {
	// Copies and Namespaces are to be deleted.
	Copies, Namespaces []find.Object
	// Claims, and the namespaces around them in kept, are to be marked as retained.
	Claims, kept []find.Object
}

// MadeAgain is the error for an object that has come back, which shows that an agent still serves the workspace.
type MadeAgain struct{ find.Object }

func (e MadeAgain) Error() string { return "has made " + e.String() + " again" }

// Cleaner removes the remains of one origin.
type Cleaner struct {
	Cluster        *connect.Server
	Origin, Target string
	// Resources are those in which to look for copies.
	Resources []schema.GroupVersionResource

	deleted map[string]types.UID
}

// MadeByAgent tells a copy from a child, which inherits the copy's labels.
func MadeByAgent(m *metav1.ObjectMeta) bool {
	return slices.ContainsFunc(m.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == api.FieldManager && e.Operation == metav1.ManagedFieldsOperationApply
	})
}

// Find changes nothing.
func (c *Cleaner) Find(ctx context.Context) (found Remains, err error) {
	selector := api.LabelOrigin + "=" + c.Origin
	if found.Copies, err = find.In(ctx, c.Cluster, c.Resources, selector, MadeByAgent); err != nil {
		return found, err
	}
	// The default ServiceAccount would come back, and with a token.
	found.Copies = slices.DeleteFunc(found.Copies, func(o find.Object) bool {
		return o.Resource == workspace.Claims || o.Resource == workspace.ServiceAccounts && o.Name == "default"
	})
	spaces, spacesErr := find.All(ctx, c.Cluster, selector, workspace.Namespaces)
	// Claims are found by their namespace, since a StatefulSet's carry no label of ours.
	claims, claimsErr := find.All(ctx, c.Cluster, "", workspace.Claims)
	if err := cmp.Or(spacesErr, claimsErr); err != nil {
		return found, err
	}
	hasClaims := map[string]bool{}
	for _, ns := range spaces {
		hasClaims[ns.Name] = false
	}
	for _, claim := range claims {
		if _, inside := hasClaims[claim.Namespace]; inside || claim.Labels[api.LabelOrigin] == c.Origin {
			hasClaims[claim.Namespace] = true
			if claim.Annotations[api.AnnotationRetained] == "" {
				found.Claims = append(found.Claims, claim)
			}
		}
	}
	for _, ns := range spaces {
		switch {
		case !MadeByAgent(&ns.ObjectMeta):
		case !hasClaims[ns.Name]:
			found.Namespaces = append(found.Namespaces, ns)
		case ns.Annotations[api.AnnotationRetained] == "":
			found.kept = append(found.kept, ns)
		}
	}
	return found, nil
}

// Step takes one step, and returns the objects that are still being deleted. The workloads go before the namespaces, since a
// StatefulSet makes claims for as long as it lives.
func (c *Cleaner) Step(ctx context.Context) (going []find.Object, _ error) {
	found, err := c.Find(ctx)
	if err != nil {
		return nil, err
	}
	mark := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, api.AnnotationRetained, c.Target)
	for _, o := range slices.Concat(found.Claims, found.kept) {
		if err := c.patch(ctx, o, mark); err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("retaining %s: %w", o, c.Cluster.Explain(err))
		}
	}
	if going = found.Copies; len(going) == 0 {
		going = found.Namespaces
	}
	if i := slices.IndexFunc(going, func(o find.Object) bool { return cmp.Or(c.deleted[o.String()], o.UID) != o.UID }); i >= 0 {
		return nil, MadeAgain{going[i]}
	}
	if c.deleted == nil {
		c.deleted = map[string]types.UID{}
	}
	for _, o := range going {
		c.deleted[o.String()] = o.UID
		// After a conflict the object is still there at the next step.
		if err := c.remove(ctx, o); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return nil, fmt.Errorf("deleting %s: %w", o, c.Cluster.Explain(err))
		}
	}
	return going, nil
}

func (c *Cleaner) patch(ctx context.Context, o find.Object, patch []byte) error {
	_, err := c.Cluster.Metadata.Resource(o.Resource).Namespace(o.Namespace).Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: api.FieldManager})
	return err
}

func (c *Cleaner) remove(ctx context.Context, o find.Object) error {
	if others := slices.DeleteFunc(slices.Clone(o.Finalizers), func(f string) bool { return strings.HasPrefix(f, api.Prefix) }); len(others) < len(o.Finalizers) {
		list, _ := json.Marshal(others) // They are strings.
		if err := c.patch(ctx, o, fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q, "finalizers": %s}}`, o.ResourceVersion, list)); err != nil {
			return err
		}
	}
	if o.DeletionTimestamp != nil {
		return nil
	}
	return c.Cluster.Metadata.Resource(o.Resource).Namespace(o.Namespace).Delete(ctx, o.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &o.UID}, PropagationPolicy: new(metav1.DeletePropagationForeground),
	})
}
