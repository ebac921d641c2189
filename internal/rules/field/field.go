// Package field reads and edits single fields of unstructured objects, by paths such as
// spec.ports[*].nodePort. Unlike a JSONPath query it yields the place of a field, present or not.
package field

import (
	"fmt"
	"regexp"
	"strings"
)

// Path is a dotted path in which [*] after a name stands for each item of that list. A last name that
// has dots of its own stands in single quotes, which Parse does not take.
type Path string

const each = "[*]"

var syntax = regexp.MustCompile(`^([\w-]+(\[\*\])?\.)*[\w-]+$`)

// Parse checks the syntax of a path.
func Parse(text string) (Path, error) {
	if !syntax.MatchString(text) {
		return "", fmt.Errorf("field %q: write names with dots between them, and [*] after a list, as in spec.ports[*].nodePort", text)
	}
	return Path(text), nil
}

// Visit calls fn with each map that holds, or could hold, the field.
func (p Path) Visit(obj map[string]any, fn func(parent map[string]any, key string)) {
	p.VisitBoth(obj, nil, func(parent, _ map[string]any, key string) { fn(parent, key) })
}

// VisitBoth is Visit, with the matching map of a second object, or nil. List items match by name if they
// have one, and else by position.
func (p Path) VisitBoth(obj, other map[string]any, fn func(parent, otherParent map[string]any, key string)) {
	if quoted, isQuoted := strings.CutPrefix(string(p), "'"); isQuoted {
		fn(obj, other, strings.TrimSuffix(quoted, "'"))
		return
	}
	head, rest, nested := strings.Cut(string(p), ".")
	if !nested {
		fn(obj, other, head)
		return
	}
	name, isList := strings.CutSuffix(head, each)
	if !isList {
		if child, ok := obj[name].(map[string]any); ok {
			otherChild, _ := other[name].(map[string]any)
			Path(rest).VisitBoth(child, otherChild, fn)
		}
		return
	}
	items, _ := obj[name].([]any)
	otherItems, _ := other[name].([]any)
	for i, item := range items {
		if child, ok := item.(map[string]any); ok {
			Path(rest).VisitBoth(child, counterpart(child, i, otherItems), fn)
		}
	}
}

func counterpart(item map[string]any, index int, others []any) map[string]any {
	name, named := item["name"].(string)
	for i, o := range others {
		other, _ := o.(map[string]any)
		if otherName, _ := other["name"].(string); name == otherName && (named || i == index) {
			return other
		}
	}
	return nil
}

// Values returns the values that are present.
func (p Path) Values(obj map[string]any) []any {
	var values []any
	p.Visit(obj, func(parent map[string]any, key string) {
		if v := parent[key]; v != nil {
			values = append(values, v)
		}
	})
	return values
}

// Get returns the first value that is present, or nil.
func (p Path) Get(obj map[string]any) any {
	if values := p.Values(obj); len(values) > 0 {
		return values[0]
	}
	return nil
}

// Text returns the first value if it is a string.
func (p Path) Text(obj map[string]any) string {
	text, _ := p.Get(obj).(string)
	return text
}

// Maps returns the maps in the list or lists at the path.
func (p Path) Maps(obj map[string]any) []map[string]any {
	var found []map[string]any
	(p + each + ".any").Visit(obj, func(item map[string]any, _ string) { found = append(found, item) })
	return found
}

// Remove deletes the field wherever it is.
func (p Path) Remove(obj map[string]any) {
	p.Visit(obj, func(parent map[string]any, key string) { delete(parent, key) })
}

// Prune is Remove, and also deletes the maps around the field that it leaves empty.
func (p Path) Prune(obj map[string]any) {
	p.Remove(obj)
	for i := strings.LastIndex(string(p), "."); i >= 0; i = strings.LastIndex(string(p), ".") {
		p = p[:i]
		p.Visit(obj, func(parent map[string]any, key string) {
			if child, isMap := parent[key].(map[string]any); isMap && len(child) == 0 {
				delete(parent, key)
			}
		})
	}
}
