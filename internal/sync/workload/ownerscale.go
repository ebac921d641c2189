package workload

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// A disruption budget such as maxUnavailable: 1 counts from the scale of its Pods' owners. The copy of a Pod has no owner, so
// where an operator in the workspace makes Pods, the cluster could not count, and would allow no disruption.

// countBudget returns a disruption budget with a fixed limit, if it selects such Pods. Like a cluster, it allows nothing where an owner has no scale.
func countBudget(ctx context.Context, resources *workspace.Resources, server *connect.Server, budget *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	selector := translate.RelativeBudget(budget)
	if selector == nil {
		return budget, nil
	}
	owners, err := ownersOf(resources, budget.GetNamespace(), selector)
	if err != nil || len(owners) == 0 {
		return budget, err
	}
	var expected int64
	for _, owner := range owners {
		replicas, found, err := scaleOf(ctx, server, budget.GetNamespace(), owner)
		if apierrors.IsNotFound(err) || err == nil && !found {
			return budget, nil
		} else if err != nil {
			return nil, server.Explain(err)
		}
		expected += replicas
	}
	return translate.WithMinAvailable(budget, expected), nil
}

// isOperatorsPod reports whether an upstream Pod is an original that something there controls.
func isOperatorsPod(o *watch.Object) bool {
	return o != nil && workspace.MirrorOf(o) == nil && o.Controller() != nil
}

// ownersOf returns the owners of the selected Pods, or none if the cluster knows them all.
func ownersOf(resources *workspace.Resources, namespace string, selector labels.Selector) (map[types.UID]metav1.OwnerReference, error) {
	pods, err := resources.OfKind("v1", "Pod")
	if pods == nil {
		return nil, err
	}
	if err := workspace.Listed(pods.Upstream, namespace); err != nil {
		return nil, err
	}
	all := pods.Upstream.In(namespace)
	if !slices.ContainsFunc(all, isOperatorsPod) {
		return nil, nil
	}
	owners, unknown := map[types.UID]metav1.OwnerReference{}, false
	for _, pod := range all {
		owner := pod.Controller()
		if owner == nil || !selector.Matches(labels.Set(pod.Decode().GetLabels())) {
			continue
		}
		_, adopted := pod.Decode().GetAnnotations()[api.AnnotationAdopted]
		unknown = unknown || isOperatorsPod(pod) && !adopted
		// A Deployment's replicas count, and not those of its revisions.
		if r, _ := resources.OfKind(owner.APIVersion, owner.Kind); r != nil && r.Revision {
			if set := r.Upstream.Get(namespace, owner.Name); set != nil && set.Controller() != nil && slices.Contains(r.Adopters, set.Controller().Kind) {
				owner = set.Controller()
			}
		}
		owners[owner.UID] = *owner
	}
	if !unknown {
		return nil, nil
	}
	return owners, nil
}

// scaleOf asks kcp how many replicas an owner of any kind asks for.
func scaleOf(ctx context.Context, server *connect.Server, namespace string, owner metav1.OwnerReference) (replicas int64, found bool, _ error) {
	version, root := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupVersion(), "/apis"
	if version.Group == "" {
		root = "/api"
	}
	body, err := server.REST.Get().AbsPath(path.Join(root, version.String())).Do(ctx).Raw()
	if err != nil {
		return 0, false, err
	}
	var served metav1.APIResourceList
	err = json.Unmarshal(body, &served)
	i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == owner.Kind && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return 0, false, err
	}
	scale, err := server.Dynamic.Resource(version.WithResource(served.APIResources[i].Name)).Namespace(namespace).Get(ctx, owner.Name, metav1.GetOptions{}, "scale")
	if err != nil {
		return 0, false, err
	}
	replicas, _ = translate.Replicas.Get(scale.Object).(int64)
	return replicas, scale.GetUID() == owner.UID, nil
}
