package crds

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// quantityPattern checks a Quantity that is given as a string. One that does not parse would break every
// typed client that lists the resource.
const quantityPattern = `^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$`

// converter turns OpenAPI into the structural schema of a CRD. The result checks types and little else: the
// cluster judges the rest, and typed clients omit, or send as null, fields that OpenAPI calls required.
//
// List and map types follow each field's patch strategy and not its own such types, because from them kcp
// derives how to apply a strategic merge patch. So a list is a map or a set exactly if clients send parts of
// it, and an object is atomic exactly if they send all of it.
type converter struct {
	models map[string]*node
	// within names the models that enclose the node at hand.
	within   []string
	inStatus bool
}

func (c converter) root(n *node) props {
	root := c.object(n)
	if root.Properties == nil {
		root.Properties = map[string]props{}
	}
	root.Properties["metadata"] = props{Type: "object"}
	return root
}

func (c converter) convert(n *node) props {
	switch {
	case n == nil:
		return anything()
	case n.target() != "":
		return c.reference(n)
	case n.Format == "int-or-string":
		return props{XIntOrString: true}
	case n.Type == "object":
		return c.object(n)
	case n.Type == "array":
		return c.array(n)
	case n.Type == "":
		return anything()
	default:
		return props{Type: n.Type, Format: n.Format}
	}
}

func (c converter) reference(n *node) props {
	name := n.target()
	switch {
	case strings.HasSuffix(name, ".resource.Quantity"):
		// No type covers "500m", 1 and 0.5.
		return props{XPreserveUnknownFields: new(true), Pattern: quantityPattern}
	case slices.Contains(c.within, name):
		return anything()
	}
	c.within = append(slices.Clip(c.within), name)
	s := c.convert(c.models[name])
	if s.Type == "object" && n.patchedBy("replace") {
		s.XMapType = new("atomic")
	}
	return s
}

func (c converter) object(n *node) props {
	s := props{Type: "object"}
	if len(n.Properties) == 0 && n.AdditionalProperties != nil {
		values := c.convert(&n.AdditionalProperties.node)
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &values}
		return s
	}
	if len(n.Properties) == 0 || n.KeepsUnknown {
		s.XPreserveUnknownFields = new(true)
	}
	s.Properties = make(map[string]props, len(n.Properties))
	for name, field := range n.Properties {
		inner := c
		inner.inStatus = c.inStatus || name == "status"
		s.Properties[name] = inner.convert(field)
		if field.patchedBy("merge") && !c.canMerge(name, s.Properties[name]) {
			undeclare(&s, name)
		}
	}
	return s
}

// canMerge reports whether a list that clients patch by key can be declared as such. A status must go up as
// it is, and its lists do repeat keys: a Node has several addresses of one type.
func (c converter) canMerge(name string, list props) bool {
	return list.XListType != nil && (!c.inStatus || name == "conditions")
}

func (c converter) array(n *node) props {
	items := c.convert(n.Items)
	s := props{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &items}}
	switch {
	case !n.patchedBy("merge"):
	case scalar(items):
		s.XListType = new("set")
	case scalar(items.Properties[n.PatchMergeKey]):
		s.XListType, s.XListMapKeys = new("map"), c.declareKeys(n, &items)
	}
	return s
}

// declareKeys returns a list's keys, and makes each required or defaulted, as a CRD must. kcp merges by the
// first key alone.
func (c converter) declareKeys(list *node, items *props) []string {
	model := list.Items
	if name := model.target(); name != "" {
		model = c.models[name]
	}
	keys := []string{list.PatchMergeKey}
	for _, key := range list.ListMapKeys {
		if key != list.PatchMergeKey && scalar(items.Properties[key]) {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		if field := model.Properties[key]; field.Default != nil && !slices.Contains(model.Required, key) {
			setDefault(items, key, string(field.Default))
		} else {
			items.Required = append(items.Required, key)
		}
	}
	// Kubernetes lets a variable be set twice, and a CRD refuses a key that repeats. With the value as a
	// second key it takes them, and patches still merge by name.
	if strings.HasSuffix(list.Items.target(), ".core.v1.EnvVar") {
		keys = append(keys, "value")
		setDefault(items, "value", `""`)
	}
	return keys
}
