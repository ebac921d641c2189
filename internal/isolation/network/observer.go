package network

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// observer reads the facts on a namespace from the caches of the cluster. It writes to no server.
type observer struct {
	policies, services, pods workspace.View
	hosts                    hosts
	resources                *workspace.Resources
	copies                   Copies
	translator               *translate.Translator

	announced announced
	// selective has the namespaces whose policies depend on the labels of their Pods.
	selective sync.Map
}

// observe also says whether one of the workspace's policies is still on its way.
func (b *observer) observe(ctx context.Context, namespace string) (f facts, awaiting bool, err error) {
	f.origin = b.translator.Origin
	// In this order, a policy that arrives meanwhile is in at least one of the two.
	coming := b.announced.in(namespace, b.over)
	present, err := b.taken(ctx, namespace)
	if err != nil {
		return f, false, err
	}
	f.taken = slices.Concat(coming, present)
	if f.hosts, err = b.hosts.cidrs(); err != nil {
		return f, false, err
	}
	if f.services, err = decodeAll[corev1.Service](ctx, b.services, namespace, mayExpose); err != nil {
		return f, false, err
	}
	if len(f.taken) == 0 || slices.ContainsFunc(f.taken, func(s metav1.LabelSelector) bool { return len(requirements(s)) == 0 }) {
		b.selective.Delete(namespace)
		return f, len(coming) > 0, nil
	}
	b.selective.Store(namespace, true)
	f.pods, err = b.podLabels(ctx, namespace)
	return f, len(coming) > 0, err
}

// mayExpose spares each change of a Service the decoding of all others in its namespace.
func mayExpose(service *watch.Object) bool {
	return !service.Whole() || service.Text("spec.type") != string(corev1.ServiceTypeClusterIP)
}

// over reports whether an announced policy has arrived, or is no longer coming. One that the cluster refuses is tried
// again and again, and so stays announced.
func (b *observer) over(policy workspace.Ref, entry announcement) bool {
	if o := b.policies.Get(policy.Namespace, policy.Name); o != nil && o.Whole() {
		if selector, restricts := ingressSelector(o.Decode()); restricts && equality.Semantic.DeepEqual(selector, entry.selector) {
			return true
		}
	}
	return b.copies.Synced(policy, entry.since)
}

// ours reports whether a policy in the cluster is one that this package keeps.
func (b *observer) ours(policy *watch.Object) bool {
	return api.IsolationPolicy(policy.Name) && !b.policies.Labelled(policy)
}

// taken returns the selectors of the other ingress policies, whoever has made them. The operator's count before they exist.
func (b *observer) taken(ctx context.Context, namespace string) (selectors []metav1.LabelSelector, _ error) {
	others, err := decodeAll[networkingv1.NetworkPolicy](ctx, b.policies, namespace, func(o *watch.Object) bool { return !b.ours(o) })
	for _, policy := range others {
		if restrictsIngress(policy.Spec) {
			selectors = append(selectors, policy.Spec.PodSelector)
		}
	}
	for _, manifest := range b.translator.NamespaceObjects {
		if selector, restricts := ingressSelector(manifest); restricts {
			selectors = append(selectors, selector)
		}
	}
	return selectors, err
}

// ingressSelector returns the Pods' selector of an object, if that is an ingress policy which a cluster could accept.
func ingressSelector(u *unstructured.Unstructured) (_ metav1.LabelSelector, restricts bool) {
	var policy networkingv1.NetworkPolicy
	if u.GroupVersionKind().GroupKind() != policyKind || runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &policy) != nil {
		return metav1.LabelSelector{}, false
	}
	_, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
	return policy.Spec.PodSelector, err == nil && restrictsIngress(policy.Spec)
}

// podLabels has those of the templates too, so that a policy is there before its first Pod, and outlasts each.
func (b *observer) podLabels(ctx context.Context, namespace string) (all []labels.Set, _ error) {
	pods, err := decodeAll[metav1.PartialObjectMetadata](ctx, b.pods, namespace, func(*watch.Object) bool { return true })
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		all = append(all, pod.Labels)
	}
	workloads, err := b.workloads(namespace)
	for _, r := range workloads {
		for _, o := range r.Cluster.In(namespace) {
			if len(r.PodSpecs) == 0 || r.IsPod || !r.Cluster.Applied(o) {
				continue
			}
			copied, err := r.Cluster.Load(ctx, o)
			if err != nil {
				return nil, err
			}
			templates, _ := podspec.Find(copied.Content.Object, r.PodSpecs) // A template that cannot be read makes no Pod.
			for _, template := range templates {
				set, _, _ := unstructured.NestedStringMap(template.Metadata, "labels")
				all = append(all, set)
			}
		}
	}
	return all, err
}

// workloads returns the resources whose copies can lead to Pods. It does not wait for one that the agent may not list,
// since a policy that is made without those copies can only be too strict.
func (b *observer) workloads(namespace string) (found []*workspace.Resource, _ error) {
	if err := b.resources.Started(); err != nil {
		return nil, err
	}
	for _, r := range b.resources.All() {
		if !r.Synced || r.Role != kinds.Workload {
			continue
		}
		if err := r.Cluster.Listed(namespace); queue.Quiet(err) {
			return nil, err
		}
		found = append(found, r)
	}
	return found, nil
}

// vacant reports whether a namespace has no Pod, and no copy of a workload.
func (b *observer) vacant(namespace string) (bool, error) {
	workloads, err := b.workloads(namespace)
	for _, r := range workloads {
		err = queue.Worst(err, r.Cluster.Listed(namespace))
	}
	if err = queue.Worst(err, b.pods.Listed(namespace)); err != nil {
		return false, err
	}
	hasCopies := func(r *workspace.Resource) bool {
		return slices.ContainsFunc(r.Cluster.In(namespace), r.Cluster.Applied)
	}
	return len(b.pods.In(namespace)) == 0 && !slices.ContainsFunc(workloads, hasCopies), nil
}

// decodeAll returns the objects of a namespace that matter, once the cache has listed it.
func decodeAll[T any](ctx context.Context, view workspace.View, namespace string, matters func(*watch.Object) bool) (all []T, _ error) {
	if err := view.Listed(namespace); err != nil {
		return nil, err
	}
	for _, cached := range view.In(namespace) {
		if !matters(cached) {
			continue
		}
		whole, err := view.Whole(ctx, cached)
		if err != nil {
			return nil, err
		}
		var object T
		if err := whole.Into(&object); err != nil {
			return nil, err
		}
		all = append(all, object)
	}
	return all, nil
}
