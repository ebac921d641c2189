package unregister

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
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
	if r.Cluster == nil || r.Origin == "" {
		return nil, nil
	}
	found, err := r.findRemains(ctx)
	if err != nil || len(found.copies)+len(found.namespaces)+len(found.claims) == 0 {
		return nil, err
	}
	r.list("These objects of the origin "+r.Origin+" will be deleted from the cluster", slices.Concat(found.copies, found.namespaces))
	r.list("These claims, and their namespaces, will stay and be marked as retained", found.claims)
	return r.clean, nil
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
	deleted := map[string]types.UID{}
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
		if i := slices.IndexFunc(doomed, func(o object) bool { return cmp.Or(deleted[o.String()], o.UID) != o.UID }); i >= 0 {
			return "", r.stillServed("has made " + doomed[i].String() + " again")
		}
		for _, o := range doomed {
			deleted[o.String()] = o.UID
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
