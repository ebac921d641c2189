package translate

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// Workload is an original whose Pods a disruption budget may select.
type Workload struct {
	Kind     kinds.Kind
	Original *unstructured.Unstructured
	// Share returns how many replicas this cluster would run if the original asked for that many. One more replica must add to
	// exactly one cluster's share.
	Share func(replicas int64) int64
}

// budgetSpec has the fields of a PodDisruptionBudget's spec that sharing it out needs.
type budgetSpec struct {
	Selector       *metav1.LabelSelector `json:"selector"`
	MinAvailable   *intstr.IntOrString   `json:"minAvailable"`
	MaxUnavailable *intstr.IntOrString   `json:"maxUnavailable"`
}

func readBudget(budget *unstructured.Unstructured) (spec budgetSpec, _ labels.Selector, _ error) {
	fields, _ := budget.Object["spec"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec); err != nil {
		return spec, nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.Selector)
	return spec, selector, err
}

// RelativeBudget returns the selector of a disruption budget whose limit depends on how many Pods their owners ask for. It returns
// nil for any other budget, and for one that is malformed.
func RelativeBudget(budget *unstructured.Unstructured) labels.Selector {
	spec, selector, err := readBudget(budget)
	if err != nil || (spec.MinAvailable == nil) == (spec.MaxUnavailable == nil) || spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int {
		return nil
	}
	return selector
}

// WithMinAvailable returns a RelativeBudget as a fixed number of Pods that must stay, given how many their owners ask for. The
// cluster can enforce that without knowing the owners.
func WithMinAvailable(budget *unstructured.Unstructured, expected int64) *unstructured.Unstructured {
	spec, _, _ := readBudget(budget) // RelativeBudget has read it.
	allowed, valid := spec.allowed(expected)
	if !valid {
		return budget
	}
	fixed := budget.DeepCopy()
	unstructured.RemoveNestedField(fixed.Object, "spec", "maxUnavailable")
	_ = unstructured.SetNestedField(fixed.Object, expected-allowed, "spec", "minAvailable") // The spec is a map.
	return fixed
}

// WithBudgetShare returns a disruption budget that asks for one cluster's share. The disruptions that the budget allows are
// divided between the clusters, so together they never allow more than one cluster with all the Pods would. Each cluster must
// give its namespace's workloads in the same order.
//
// The budget stays as it is where all its Pods are in this cluster, where they cannot be counted, and where it is malformed.
func WithBudgetShare(budget *unstructured.Unstructured, workloads []Workload) *unstructured.Unstructured {
	spec, selector, err := readBudget(budget)
	if err != nil {
		return budget
	}
	workloads = slices.DeleteFunc(slices.Clone(workloads), func(w Workload) bool { return !w.selectedBy(selector) })
	var total, here int64
	for _, w := range workloads {
		replicas, counted := Replicas.Get(w.Original.Object).(int64)
		if !counted {
			return budget
		}
		total, here = total+replicas, here+w.Share(replicas)
	}
	allowed, valid := spec.allowed(total)
	if !valid || here == total {
		return budget
	}

	// Each workload gets its part of the disruptions. A cluster's part of those is what it would lose if the workload shrank by them.
	var allowedHere int64
	for _, w := range workloads {
		if replicas, _ := Replicas.Get(w.Original.Object).(int64); replicas > 0 {
			part := allowed * replicas / total
			allowedHere += w.Share(replicas) - w.Share(replicas-part)
			allowed, total = allowed-part, total-replicas
		}
	}
	shared, key, value := budget.DeepCopy(), "maxUnavailable", allowedHere
	if spec.MinAvailable != nil {
		key, value = "minAvailable", here-allowedHere
	}
	_ = unstructured.SetNestedField(shared.Object, value, "spec", key) // The spec is a map.
	return shared
}

// allowed returns how many of some Pods may be disrupted. It is not valid if the budget has no limit that so many Pods can meet.
func (b budgetSpec) allowed(pods int64) (_ int64, valid bool) {
	if b.MinAvailable != nil {
		needed, err := intstr.GetScaledValueFromIntOrPercent(b.MinAvailable, int(pods), true)
		return pods - int64(needed), err == nil && needed >= 0 && int64(needed) <= pods
	}
	allowed, err := intstr.GetScaledValueFromIntOrPercent(b.MaxUnavailable, int(pods), true)
	return min(int64(allowed), pods), err == nil && allowed >= 0
}

func (w Workload) selectedBy(selector labels.Selector) bool {
	specs, _ := podspec.Find(w.Original.Object, w.Kind.PodSpecs) // A workload with malformed PodSpecs has no Pods.
	return !Finished(w.Original) && slices.ContainsFunc(specs, func(match podspec.Match) bool {
		podLabels, _, _ := unstructured.NestedStringMap(match.Metadata, "labels")
		return selector.Matches(labels.Set(podLabels))
	})
}
