package translate

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// pinnedFields are those of a PodSpec that pinToNode changes.
var pinnedFields = []field.Path{"nodeName", "affinity"}

// pinToNode turns a PodSpec's nodeName into a required node affinity, and returns the name. A Pod that named its node would
// bypass the scheduler, and with that the node's taints.
func pinToNode(spec map[string]any) string {
	name, _ := spec["nodeName"].(string)
	if name == "" {
		return ""
	}
	delete(spec, "nodeName")
	terms := field.Path("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms").Maps(spec)
	if len(terms) == 0 {
		terms = []map[string]any{{}}
	}
	// A node has to match only one of the terms, so each must name it.
	var pinned []any
	for _, term := range terms {
		requirements, _ := term["matchFields"].([]any)
		term["matchFields"] = append(requirements, map[string]any{"key": "metadata.name", "operator": "In", "values": []any{name}})
		pinned = append(pinned, term)
	}
	spec["affinity"] = withoutNulls(spec["affinity"])
	if spec["affinity"] == nil {
		delete(spec, "affinity")
	}
	// This fails only for an affinity of the wrong type, which the cluster refuses.
	_ = unstructured.SetNestedSlice(spec, pinned, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
	return name
}
