package translate

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kcp-syncer/syncer/internal/api"
)

const nodeSelector = "nodeSelector"

// selectNodes gives a sealed copy the operator's nodeSelector. The stamp counts it as injected, so a change of the
// setting rolls workloads in turn, and it counts only if it adds something, so other copies keep their stamps.
func (c *Copy) selectNodes(selector labels.Set) {
	if c.addNodeLabels(selector) {
		c.stamp.Injected = digest([]any{c.stamp.Injected, c.nodeLabels})
		c.annotate(api.AnnotationApplied, c.stamp.String())
	}
}

// addNodeLabels reports whether a PodSpec lacked one. It replaces no value of the user's: a conflict is for the caller
// to refuse, or to leave running.
func (c *Copy) addNodeLabels(selector labels.Set) (added bool) {
	if len(selector) == 0 || len(c.specs) == 0 {
		return false
	}
	c.annotate(api.AnnotationNodeSelector, selector.String())
	c.nodeLabels = make([]labels.Set, len(c.specs))
	for i, match := range c.specs {
		own := pairsAt(nodeSelector, match.Spec)
		if own == nil {
			own = map[string]any{}
		}
		match.Spec[nodeSelector], c.nodeLabels[i] = own, labels.Set{}
		for key, value := range selector {
			if own[key] == nil {
				own[key], c.nodeLabels[i][key], added = value, value, true
			}
		}
	}
	return added
}

// KeepNodeSelector goes with KeepInjection. It swaps the operator's present nodeSelector for the one that the live copy got.
func (c *Copy) KeepNodeSelector(live *unstructured.Unstructured) {
	for i, added := range c.nodeLabels {
		removeNodeLabels(c.specs[i].Spec, nil, added)
	}
	c.nodeLabels = nil
	for _, key := range []string{api.AnnotationNodeSelector, api.AnnotationShared} {
		unstructured.RemoveNestedField(c.Object.Object, "metadata", "annotations", key)
	}
	earlier, _ := labels.ConvertSelectorToLabelsMap(annotation(live, api.AnnotationNodeSelector)) // The agent wrote it.
	c.addNodeLabels(earlier)
	c.recordShared()
}

// removeNodeLabels takes a selector's keys out of a PodSpec, but for those that the user wrote in its source.
func removeNodeLabels(spec, source map[string]any, selector labels.Set) {
	own, written := pairsAt(nodeSelector, spec), pairsAt(nodeSelector, source)
	for key := range selector {
		if written[key] == nil {
			delete(own, key)
		}
	}
	if len(own) == 0 && len(selector) > 0 {
		delete(spec, nodeSelector)
	}
}
