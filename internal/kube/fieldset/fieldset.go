// Package fieldset reads which fields a server-side apply owns, from its entry in an object's managedFields.
//
// The API server takes a field out of that entry when someone else changes or removes it, but not when
// defaulting, canonical spelling or a webhook alters it during our own apply. So ownership shows drift where
// a comparison of values would cry wolf, and it takes neither a request nor a schema.
package fieldset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

// Set is the fields that one manager owns. It never changes, and the zero Set owns nothing.
type Set struct {
	root *node
}

// A node is a value of which something is owned. One with no children is owned as a whole.
type node struct {
	fields map[string]*node // "f:NAME", of an object
	values map[any]bool     // "v:VALUE", of a list that is a set, by token
	items  *items           // "k:KEY", of a list that is a map
}

// Parse reads the fieldsV1 of a managedFields entry.
func Parse(fieldsV1 []byte) (Set, error) {
	var tree map[string]any
	if err := json.Unmarshal(fieldsV1, &tree); err != nil {
		return Set{}, fmt.Errorf("reading managed fields: %w", err)
	}
	root, err := parseNode(tree)
	if err != nil {
		return Set{}, fmt.Errorf("reading managed fields: %w", err)
	}
	return Set{root}, nil
}

func parseNode(tree map[string]any) (*node, error) {
	n := &node{}
	for element, value := range tree {
		subtree, ok := value.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%q does not hold an object", element)
		}
		child, err := parseNode(subtree)
		if err != nil {
			return nil, err
		}
		if err := n.add(element, child); err != nil {
			return nil, fmt.Errorf("%q: %w", element, err)
		}
	}
	return n, nil
}

// add passes over ".", which only says that the node itself is owned too, and over kinds of element that a
// later Kubernetes may add, as the API server does.
func (n *node) add(element string, child *node) error {
	switch kind, text, _ := strings.Cut(element, ":"); kind {
	case "f":
		if n.fields == nil {
			n.fields = map[string]*node{}
		}
		n.fields[text] = child
	case "v":
		var value any
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			return err
		}
		if n.values == nil {
			n.values = map[any]bool{}
		}
		n.values[token(value)] = true
	case "k":
		var key map[string]any
		if err := json.Unmarshal([]byte(text), &key); err != nil {
			return err
		}
		if n.items == nil {
			n.items = &items{names: slices.Sorted(maps.Keys(key)), byField: map[keyField][]*item{}}
		}
		n.items.add(&item{node: child, key: key})
	}
	return nil
}

func (n *node) isLeaf() bool { return n != nil && n.fields == nil && n.values == nil && n.items == nil }

func (n *node) field(name string) *node {
	if n == nil {
		return nil
	}
	return n.fields[name]
}

// token returns something comparable that is equal for equal JSON values, however Go holds their numbers.
func token(value any) any {
	if text, ok := value.(string); ok {
		return text
	}
	type encoded string
	data, _ := json.Marshal(value) // What was decoded from JSON can be encoded.
	return encoded(data)
}
