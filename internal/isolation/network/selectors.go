package network

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

type requirement = metav1.LabelSelectorRequirement

var opposites = map[metav1.LabelSelectorOperator]metav1.LabelSelectorOperator{
	metav1.LabelSelectorOpIn:           metav1.LabelSelectorOpNotIn,
	metav1.LabelSelectorOpNotIn:        metav1.LabelSelectorOpIn,
	metav1.LabelSelectorOpExists:       metav1.LabelSelectorOpDoesNotExist,
	metav1.LabelSelectorOpDoesNotExist: metav1.LabelSelectorOpExists,
}

// outside returns a selector that matches a Pod with these labels, and no Pod whatever that one of taken matches. There
// is none if one of taken matches the labels. The selector also asks for the labels within, which the Pod must have.
//
// Selectors have no "or", so the Pods that another selector leaves out have no one selector. But the opposite of any one
// of its requirements describes some of them, and the Pod's labels say which requirement to take.
func outside(taken []metav1.LabelSelector, within, pod labels.Set) (_ metav1.LabelSelector, exists bool) {
	var negated []requirement
	for _, selector := range taken {
		all := requirements(selector)
		if slices.ContainsFunc(all, func(r requirement) bool { return within.Has(r.Key) && fails(within, r) }) {
			continue
		}
		i := slices.IndexFunc(all, func(r requirement) bool { return fails(pod, r) })
		if i < 0 {
			return metav1.LabelSelector{}, false
		}
		negated = append(negated, requirement{Key: all[i].Key, Operator: opposites[all[i].Operator], Values: all[i].Values})
	}
	return metav1.LabelSelector{MatchLabels: within, MatchExpressions: normalize(negated)}, true
}

// requirements returns those of a selector, in a steady order.
func requirements(selector metav1.LabelSelector) []requirement {
	var all []requirement
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, requirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	return append(all, selector.MatchExpressions...)
}

// fails is false for an unknown operator, which has no opposite.
func fails(pod labels.Set, r requirement) bool {
	value, has := pod[r.Key]
	switch r.Operator {
	case metav1.LabelSelectorOpIn:
		return !has || !slices.Contains(r.Values, value)
	case metav1.LabelSelectorOpNotIn:
		return has && slices.Contains(r.Values, value)
	case metav1.LabelSelectorOpExists:
		return !has
	case metav1.LabelSelectorOpDoesNotExist:
		return has
	}
	return false
}

// normalize sorts requirements, drops those that repeat, and joins the values that one key must not have.
func normalize(all []requirement) (normal []requirement) {
	for i := range all {
		all[i].Values = sortedSet(all[i].Values)
	}
	slices.SortFunc(all, func(a, b requirement) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Operator, b.Operator), slices.Compare(a.Values, b.Values))
	})
	for _, r := range all {
		last := len(normal) - 1
		switch alike := last >= 0 && normal[last].Key == r.Key && normal[last].Operator == r.Operator; {
		case alike && r.Operator == metav1.LabelSelectorOpNotIn:
			normal[last].Values = sortedSet(slices.Concat(normal[last].Values, r.Values))
		case !alike || !slices.Equal(normal[last].Values, r.Values):
			normal = append(normal, r)
		}
	}
	return normal
}

func sortedSet(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
