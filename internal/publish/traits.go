package publish

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// traits is what Kubernetes does for a kind in code, and so cannot be read from its OpenAPI.
type traits struct {
	// defaults maps a dotted path to a value in JSON. An object's own default of {} lets those inside it apply.
	defaults map[string]string
	columns  []column
	// selectable lists the paths that field selectors can use, besides the name and namespace.
	selectable []string
}

type column = apiextensionsv1.CustomResourceColumnDefinition

func text(name, path string) column  { return column{Name: name, Type: "string", JSONPath: path} }
func count(name, path string) column { return column{Name: name, Type: "integer", JSONPath: path} }
func since(name, path string) column { return column{Name: name, Type: "date", JSONPath: path} }

// wide is a column that only `kubectl get -o wide` shows.
func wide(name, path string) column {
	return column{Name: name, Type: "string", JSONPath: path, Priority: 1}
}

func (t traits) setDefaults(root *props) {
	for path, value := range t.defaults {
		setDefault(root, path, value)
	}
}

func (t traits) selectableFields(root *props) []apiextensionsv1.SelectableField {
	var fields []apiextensionsv1.SelectableField
	for _, path := range t.selectable {
		if declares(root, path) {
			fields = append(fields, apiextensionsv1.SelectableField{JSONPath: path})
		}
	}
	return fields
}
