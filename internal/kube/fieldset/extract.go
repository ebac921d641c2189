package fieldset

import "k8s.io/apimachinery/pkg/runtime"

// Extract returns a deep copy of the part of live that the set owns, with lists in their live order.
// Nobody owns apiVersion, kind, name or namespace, so the caller adds those.
//
// A map that was applied empty cannot be told from an atomic one, and so comes with what others put in it.
func (s Set) Extract(live map[string]any) map[string]any { return s.root.extractFields(live) }

func (n *node) extract(live any) any {
	if !n.isLeaf() {
		switch live := live.(type) {
		case map[string]any:
			return n.extractFields(live)
		case []any:
			return n.extractItems(live)
		}
	}
	return runtime.DeepCopyJSONValue(live)
}

func (n *node) extractFields(live map[string]any) map[string]any {
	owned := map[string]any{}
	for name, value := range live {
		if child := n.field(name); child != nil {
			owned[name] = child.extract(value)
		}
	}
	return owned
}

func (n *node) extractItems(live []any) []any {
	owned := []any{}
	for _, element := range live {
		if child := n.items.find(element); child != nil {
			owned = append(owned, child.extract(element))
		} else if n.values != nil && n.values[token(element)] {
			owned = append(owned, runtime.DeepCopyJSONValue(element))
		}
	}
	return owned
}
