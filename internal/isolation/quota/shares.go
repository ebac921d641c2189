// Package quota holds all of a workspace's namespaces in the cluster to one budget.
//
// Only the cluster's own admission can stop the Pods that its controllers make, and that knows single namespaces. So
// each namespace has a ResourceQuota with its share, and the shares never add up to more than the budget: one is
// raised only after the cluster has shown that another is lowered. Room moves to the namespaces that run short.
package quota

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Share is the ResourceQuota of one namespace. It is zero for one that does not exist.
type Share struct {
	// Hard is its spec. Enforced is the limit in its status, by which admission goes.
	Hard, Enforced, Used corev1.ResourceList
}

// Counted reports whether the cluster has measured the namespace, and holds it to a limit, for all that is in the budget.
func (s Share) Counted(budget corev1.ResourceList) bool {
	for name := range budget {
		_, set := s.Hard[name]
		if _, enforced := s.Enforced[name]; !set || !enforced {
			return false
		}
	}
	return true
}

// Fits reports whether admission would let the namespace have that much more.
func (s Share) Fits(amounts corev1.ResourceList) bool {
	return len(Exceeded(s.Enforced, s.Used, amounts)) == 0
}

// Exceeded returns the resources of which that much more would pass a limit, sorted.
func Exceeded(limits, used, more corev1.ResourceList) (names []corev1.ResourceName) {
	for name := range more {
		if _, limited := limits[name]; limited && amount(more, name) > amount(limits, name)-amount(used, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Demand is what a namespace was refused for lack of room in its share.
type Demand struct {
	Namespace string
	Amounts   corev1.ResourceList
}

// Used adds up the use of all that is in the budget.
func Used(budget corev1.ResourceList, shares map[string]Share) corev1.ResourceList {
	used := corev1.ResourceList{}
	for name := range budget {
		var sum int64
		for _, share := range shares {
			sum += amount(share.Used, name)
		}
		used[name] = quantity(budget, name, sum)
	}
	return used
}

// Divide returns the limits that each namespace should be given next. Writing any of them, in any order, keeps the
// budget. Demands are met in their order, as far as it goes.
func Divide(budget corev1.ResourceList, shares map[string]Share, demands []Demand) map[string]corev1.ResourceList {
	next, counted := map[string]corev1.ResourceList{}, true
	for namespace, share := range shares {
		next[namespace], counted = corev1.ResourceList{}, counted && share.Counted(budget)
		for name := range budget {
			next[namespace][name] = share.Hard[name]
		}
	}
	if !counted || len(shares) == 0 {
		return next // A new share starts at nothing, and tells what its namespace uses already.
	}
	namespaces, needs := slices.Sorted(maps.Keys(shares)), grant(budget, shares, demands)
	for name := range budget {
		accounts := make([]account, len(namespaces))
		for i, namespace := range namespaces {
			share := shares[namespace]
			accounts[i] = account{amount(share.Hard, name), amount(share.Enforced, name), amount(share.Used, name), amount(needs[namespace], name)}
		}
		for i, limit := range step(amount(budget, name), accounts) {
			next[namespaces[i]][name] = quantity(budget, name, limit)
		}
	}
	return next
}

// grant returns, by namespace, the room for those demands that the budget can meet.
func grant(budget corev1.ResourceList, shares map[string]Share, demands []Demand) map[string]corev1.ResourceList {
	taken, needs := Used(budget, shares), map[string]corev1.ResourceList{}
	for _, d := range demands {
		more := corev1.ResourceList{}
		for name := range budget {
			if lack := amount(d.Amounts, name) - amount(needs[d.Namespace], name); lack > 0 {
				more[name] = quantity(budget, name, lack)
			}
		}
		if _, exists := shares[d.Namespace]; !exists || len(Exceeded(budget, taken, more)) > 0 {
			continue
		}
		if needs[d.Namespace] == nil {
			needs[d.Namespace] = corev1.ResourceList{}
		}
		for name := range more {
			needs[d.Namespace][name], taken[name] = d.Amounts[name], quantity(budget, name, amount(taken, name)+amount(more, name))
		}
	}
	return needs
}

// account is one resource of one namespace.
type account struct{ hard, enforced, used, need int64 }

// committed is the most that the namespace can come to use.
func (a account) committed() int64 { return max(a.hard, a.enforced, a.used) }

// step returns the next limits for one resource. They stay as they are while they add up and no namespace is short.
func step(budget int64, accounts []account) []int64 {
	ideal, limits := idealLimits(budget, accounts), make([]int64, len(accounts))
	unassigned, uncommitted, short := budget, budget, false
	for i, a := range accounts {
		limits[i] = a.hard
		unassigned, uncommitted = unassigned-max(a.hard, a.used), uncommitted-a.committed()
		short = short || a.hard-a.used < max(a.need, (ideal[i]-a.used)/2)
	}
	if unassigned == 0 && !short {
		return limits
	}
	for i, a := range accounts {
		if cost := max(ideal[i]-a.committed(), 0); cost == 0 || cost <= uncommitted {
			limits[i], uncommitted = ideal[i], uncommitted-cost
		}
	}
	return limits
}

// idealLimits gives each namespace what it uses and needs. Those in need share half of the rest, and all share what is left.
func idealLimits(budget int64, accounts []account) []int64 {
	limits, free := make([]int64, len(accounts)), budget
	var all, needy []int
	for i, a := range accounts {
		limits[i], all = a.used+a.need, append(all, i)
		if free -= limits[i]; a.need > 0 {
			needy = append(needy, i)
		}
	}
	if free < 0 {
		// Nothing is replaced until the workspace is within its budget again.
		for i := range limits {
			limits[i] = max(limits[i]+free, 0)
		}
		return limits
	}
	if len(needy) > 0 {
		spread(limits, needy, free-free/2)
		free /= 2
	}
	spread(limits, all, free)
	return limits
}

func spread(limits []int64, among []int, total int64) {
	for turn, i := range among {
		part := total / int64(len(among)-turn)
		limits[i], total = limits[i]+part, total-part
	}
}

// scale returns the unit in which a resource is divided.
func scale(name corev1.ResourceName) resource.Scale {
	if name == corev1.ResourceCPU || name == corev1.ResourceRequestsCPU || name == corev1.ResourceLimitsCPU {
		return resource.Milli
	}
	return 0
}

func amount(list corev1.ResourceList, name corev1.ResourceName) int64 {
	q := list[name]
	return q.ScaledValue(scale(name))
}

// quantity spells an amount as the budget does.
func quantity(budget corev1.ResourceList, name corev1.ResourceName, value int64) resource.Quantity {
	q := resource.NewScaledQuantity(value, scale(name))
	q.Format = budget[name].Format
	return *q
}
