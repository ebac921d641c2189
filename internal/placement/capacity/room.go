package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podresource "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/rules/decode"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// Amounts are quantities of resources, in thousandths.
type Amounts map[corev1.ResourceName]int64

// AmountsOf converts a list of quantities.
func AmountsOf(list corev1.ResourceList) Amounts {
	amounts := make(Amounts, len(list)+1)
	for name, quantity := range list {
		amounts[name] = quantity.MilliValue()
	}
	return amounts
}

// Requests returns what a Pod takes of a node, including one of the node's places for Pods.
func Requests(spec corev1.PodSpec) Amounts {
	amounts := AmountsOf(podresource.PodRequests(&corev1.Pod{Spec: spec}, podresource.PodResourcesOptions{}))
	amounts[corev1.ResourcePods] = 1000
	return amounts
}

// Take subtracts some amounts, a number of times.
func (a Amounts) Take(less Amounts, times int64) {
	for name, amount := range less {
		a[name] -= amount * times
	}
}

// Holds returns how many times some amounts fit in these, up to a limit.
func (a Amounts) Holds(some Amounts, most int64) int64 {
	for name, amount := range some {
		if amount > 0 {
			most = min(most, max(a[name], 0)/amount)
		}
	}
	return most
}

// Demand is some Pods that are alike.
type Demand struct {
	// Spec says which nodes they may run on. It is nil where only their size is known.
	Spec  *corev1.PodSpec
	Each  Amounts
	Count int64
}

// DemandOf returns the Pods that a run-once object has yet to run at one time.
func DemandOf(kind kinds.Kind, original *unstructured.Unstructured) (demands []Demand) {
	count := int64(1)
	if kind.Parallelism != "" {
		number := func(path field.Path, absent int64) int64 {
			if n, set := path.Get(original.Object).(int64); set {
				return n
			}
			return absent
		}
		count = number(kind.Parallelism, 1)
		count = min(count, max(number("spec.completions", count)-number("status.succeeded", 0), 1))
	}
	specs, _ := podspec.Find(original.Object, kind.PodSpecs) // The cluster that takes it says what is wrong with it.
	for _, match := range specs {
		spec, err := decode.Content[corev1.PodSpec](match.Spec)
		if err != nil {
			spec = &corev1.PodSpec{}
		}
		defaultRequests(spec.Containers)
		defaultRequests(spec.InitContainers)
		each := Requests(*spec)
		if spec.Resources != nil { // The Pod's own limit stands for a request that is made nowhere.
			for name, limit := range AmountsOf(spec.Resources.Limits) {
				each[name] = cmp.Or(each[name], limit)
			}
		}
		demands = append(demands, Demand{spec, each, count})
	}
	return demands
}

// defaultRequests does as a cluster will, where a limit stands for a missing request.
func defaultRequests(containers []corev1.Container) {
	for i, c := range containers {
		requests := corev1.ResourceList{}
		maps.Copy(requests, c.Resources.Limits)
		maps.Copy(requests, c.Resources.Requests)
		containers[i].Resources.Requests = requests
	}
}

// Node is a node that takes new Pods. Free is what no Pod has requested of it.
type Node struct {
	*corev1.Node
	Free Amounts
}

func (n Node) admits(spec *corev1.PodSpec) bool {
	if spec == nil {
		return true
	}
	_, barred := scheduling.FindMatchingUntoleratedTaint(klog.Logger{}, n.Spec.Taints, spec.Tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}).Match(n.Node) // A malformed term matches none.
	return matches && !barred
}

// Room is a cluster's nodes. Its methods change none of them.
type Room []Node

// Without puts Pods on the first nodes that hold them. It returns the room that is left, and whether all have found a place.
func (r Room) Without(demands ...Demand) (Room, bool) {
	left, all := slices.Clone(r), true
	for _, d := range demands {
		for i := 0; i < len(left) && d.Count > 0; i++ {
			if taken := left[i].Free.Holds(d.Each, d.Count); taken > 0 && left[i].admits(d.Spec) {
				left[i].Free = maps.Clone(left[i].Free)
				left[i].Free.Take(d.Each, taken)
				d.Count -= taken
			}
		}
		all = all && d.Count <= 0
	}
	return left, all
}

// Total adds the nodes up.
func (r Room) Total() corev1.ResourceList {
	total := corev1.ResourceList{}
	for _, n := range r {
		for name, amount := range n.Free {
			sum := total[name]
			sum.Add(*resource.NewMilliQuantity(max(amount, 0), cmp.Or(n.Status.Allocatable[name].Format, resource.DecimalSI)))
			total[name] = sum
		}
	}
	return total
}

// Suffices reports whether the total room that a cluster has reported could hold some Pods, if all its nodes were one.
func Suffices(reported corev1.ResourceList, demands []Demand) bool {
	free := AmountsOf(reported)
	return !slices.ContainsFunc(demands, func(d Demand) bool {
		defer free.Take(d.Each, d.Count)
		return free.Holds(d.Each, d.Count) < d.Count
	})
}
