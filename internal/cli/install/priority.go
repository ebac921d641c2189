package install

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// priorityClass is that of the agent and the name servers. Every cluster has it, no class that an operator makes can
// reach its value, and no workspace may use it. So no workload can preempt them.
const priorityClass = "system-cluster-critical"

// priorityQuota limits nothing. Some clusters, such as GKE's, admit that class only in a namespace that has a quota for it.
func priorityQuota(meta metav1.ObjectMeta) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{ObjectMeta: meta, Spec: corev1.ResourceQuotaSpec{
		Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1M")},
		ScopeSelector: &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{{
			ScopeName: corev1.ResourceQuotaScopePriorityClass, Operator: corev1.ScopeSelectorOpIn, Values: []string{priorityClass},
		}}},
	}}
}
