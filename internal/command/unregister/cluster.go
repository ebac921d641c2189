package unregister

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

var (
	namespaces = corev1.SchemeGroupVersion.WithResource(kinds.Namespaces)
	claims     = corev1.SchemeGroupVersion.WithResource(kinds.Claims)
)

// remains are what a cluster has of one workspace.
type remains struct {
	copies, namespaces []object // to delete
	claims, kept       []object // to mark as retained: the claims, and the namespaces around them
}

func (r *Request) planCluster(ctx context.Context) (step, error) {
	if r.Cluster == nil {
		return nil, nil
	}
	if err := r.findOrigin(ctx); err != nil || r.Origin == "" {
		return nil, err
	}
	found, err := r.findRemains(ctx)
	if err != nil || len(found.copies)+len(found.namespaces)+len(found.claims) == 0 {
		return nil, err
	}
	r.list("These objects of the origin "+r.Origin+" will be deleted from the cluster", slices.Concat(found.copies, found.namespaces))
	r.list("These claims, and their namespaces, will stay and be marked as retained", found.claims)
	return r.clean, nil
}

// findOrigin works the origin out from the workspace, or else takes the target's only one in the cluster.
func (r *Request) findOrigin(ctx context.Context) error {
	if r.Origin != "" {
		return nil
	}
	if r.Upstream != nil {
		id, err := controller.Identify(ctx, r.Upstream)
		if err != nil {
			return r.Upstream.Explain(err)
		}
		r.Origin = id.Origin(r.Target)
		return r.checkOrigin(ctx)
	}
	list, err := r.Cluster.Metadata.Resource(namespaces).List(ctx, metav1.ListOptions{LabelSelector: api.LabelOrigin})
	if err != nil {
		return r.Cluster.Explain(err)
	}
	workspaces := map[string]string{}
	for _, ns := range list.Items {
		workspaces[ns.Labels[api.LabelOrigin]] = ns.Annotations[api.AnnotationWorkspace]
	}
	var choices, ours []string
	for _, hash := range slices.Sorted(maps.Keys(workspaces)) {
		choices = append(choices, fmt.Sprintf("%s (workspace %s)", hash, workspaces[hash]))
		if hash == origin.Of(logicalcluster.Name(workspaces[hash]), "", r.Target) {
			ours = append(ours, hash)
		}
	}
	switch {
	case len(ours) == 1:
		r.Origin = ours[0]
	case len(choices) > 0:
		return fmt.Errorf("cluster: say with --origin which workspace to remove; it has %s", strings.Join(choices, ", "))
	}
	return nil
}

// checkOrigin notices an origin that the operator has set. A workspace can write its SyncTarget's status, so
// that must never choose what is deleted in the cluster.
func (r *Request) checkOrigin(ctx context.Context) error {
	target, err := r.syncTarget(ctx)
	if target == nil || target.Status.Origin == "" || target.Status.Origin == r.Origin {
		return err
	}
	return fmt.Errorf("upstream: the SyncTarget %s shows the origin %q, and the workspace's own is %s: "+
		"give --origin, with the one from the agent's config file if that sets one", r.Target, target.Status.Origin, r.Origin)
}

func madeByAgent(m *metav1.ObjectMeta) bool {
	return slices.ContainsFunc(m.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == api.FieldManager && e.Operation == metav1.ManagedFieldsOperationApply
	})
}

func (r *Request) findRemains(ctx context.Context) (found remains, err error) {
	selector := api.LabelOrigin + "=" + r.Origin
	if found.copies, err = search(ctx, r.Cluster, selector, madeByAgent); err != nil {
		return found, err
	}
	spaces, err := r.Cluster.Metadata.Resource(namespaces).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return found, r.Cluster.Explain(err)
	}
	// Claims are found by their namespace, since a StatefulSet's carry no label of ours.
	allClaims, err := r.Cluster.Metadata.Resource(claims).List(ctx, metav1.ListOptions{})
	if err != nil {
		return found, r.Cluster.Explain(err)
	}
	hasClaims := map[string]bool{}
	for _, ns := range spaces.Items {
		hasClaims[ns.Name] = false
	}
	for _, claim := range allClaims.Items {
		if _, inside := hasClaims[claim.Namespace]; inside || claim.Labels[api.LabelOrigin] == r.Origin {
			hasClaims[claim.Namespace] = true
			if claim.Annotations[api.AnnotationRetained] == "" {
				found.claims = append(found.claims, object{claims, claim.ObjectMeta})
			}
		}
	}
	for _, ns := range spaces.Items {
		switch o := (object{namespaces, ns.ObjectMeta}); {
		case !madeByAgent(&ns.ObjectMeta):
		case hasClaims[ns.Name]:
			found.kept = append(found.kept, o)
		default:
			found.namespaces = append(found.namespaces, o)
		}
	}
	// The default ServiceAccount would come back, and with a token.
	found.copies = slices.DeleteFunc(found.copies, func(o object) bool {
		return o.resource == claims || o.resource.Resource == kinds.ServiceAccounts && o.Name == "default"
	})
	return found, nil
}

// clean removes the workloads first and looks again, since a StatefulSet makes claims for as long as it lives.
func (r *Request) clean(ctx context.Context) error {
	return r.await(ctx, func() (string, error) {
		found, err := r.findRemains(ctx)
		if err != nil {
			return "", err
		}
		mark := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, api.AnnotationRetained, r.Target)
		for _, o := range slices.Concat(found.claims, found.kept) {
			_, err := r.Cluster.Metadata.Resource(o.resource).Namespace(o.Namespace).Patch(ctx, o.Name, types.MergePatchType, mark, metav1.PatchOptions{FieldManager: api.FieldManager})
			if err != nil && !apierrors.IsNotFound(err) {
				return "", fmt.Errorf("retaining %s: %w", o, r.Cluster.Explain(err))
			}
		}
		doomed := found.copies
		if len(doomed) == 0 {
			doomed = found.namespaces
		}
		for _, o := range doomed {
			err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.remove(ctx, o) })
			if err != nil && !apierrors.IsNotFound(err) {
				return "", fmt.Errorf("deleting %s: %w", o, r.Cluster.Explain(err))
			}
		}
		if len(doomed) == 0 {
			return "", nil
		}
		return fmt.Sprintf("%d objects are being deleted from the cluster, such as %s", len(doomed), doomed[0]), nil
	})
}

func (r *Request) remove(ctx context.Context, o object) error {
	client := r.Cluster.Dynamic.Resource(o.resource).Namespace(o.Namespace)
	if len(api.Holders(o.Finalizers)) > 0 {
		u, err := client.Get(ctx, o.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		u.SetFinalizers(slices.DeleteFunc(u.GetFinalizers(), func(f string) bool { return strings.HasPrefix(f, api.Prefix) }))
		if _, err := client.Update(ctx, u, metav1.UpdateOptions{FieldManager: api.FieldManager}); err != nil {
			return err
		}
	}
	if o.DeletionTimestamp != nil {
		return nil
	}
	return client.Delete(ctx, o.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &o.UID}, PropagationPolicy: new(metav1.DeletePropagationForeground),
	})
}
