package translate

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	podresource "k8s.io/component-helpers/resource"

	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

// Pods returns a Pod for each of the copy's templates, much as the cluster's controllers would make it, and how many of each the copy
// is sure to need. They are for a dry run.
func (c *Copy) Pods() (pods []*unstructured.Unstructured, count int64) {
	if c.kind.IsPod {
		return nil, 0
	}
	for _, match := range c.specs {
		spec := runtime.DeepCopyJSON(match.Spec)
		for _, name := range c.claimTemplates() {
			volumes, _ := spec["volumes"].([]any)
			spec["volumes"] = append(volumes, map[string]any{"name": name, "persistentVolumeClaim": map[string]any{"claimName": name}})
		}
		pod := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": spec, "metadata": map[string]any{
			"namespace": c.Object.GetNamespace(), "name": origin.Fit(c.Object.GetName(), 57) + "-trial",
			"labels": match.Metadata["labels"], "annotations": match.Metadata["annotations"],
		}}}
		pods = append(pods, pod)
	}
	count, _ = Replicas.Get(c.Object.Object).(int64)
	return pods, count
}

func (c *Copy) claimTemplates() []any {
	if c.kind.ClaimTemplates == "" {
		return nil
	}
	return c.kind.ClaimTemplates.Values(c.Object.Object)
}

// Usage is what some Pods take of a ResourceQuota.
type Usage corev1.ResourceList

// Add counts a number of Pods that are alike.
func (u Usage) Add(pod *corev1.Pod, count int64) {
	add := func(name corev1.ResourceName, each resource.Quantity) {
		total, all := u[name], each.DeepCopy()
		all.Mul(count)
		total.Add(all)
		u[name] = total
	}
	for _, name := range []corev1.ResourceName{corev1.ResourcePods, "count/pods"} {
		add(name, *resource.NewQuantity(1, resource.DecimalSI))
	}
	for name, each := range podresource.PodRequests(pod, podresource.PodResourcesOptions{}) {
		add(name, each)
		add("requests."+name, each)
	}
	for name, each := range podresource.PodLimits(pod, podresource.PodResourcesOptions{}) {
		add("limits."+name, each)
	}
}

// Exceeds says which limit of a quota has no room for the Pods, or returns nothing.
func (u Usage) Exceeds(hard, used corev1.ResourceList) string {
	for _, name := range slices.Sorted(maps.Keys(hard)) {
		free, needed := hard[name].DeepCopy(), u[name]
		if free.Sub(used[name]); needed.Sign() > 0 && needed.Cmp(free) > 0 {
			return fmt.Sprintf("they need %s of %s, and %s is free", &needed, name, &free)
		}
	}
	return ""
}
