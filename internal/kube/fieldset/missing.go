package fieldset

import (
	"maps"
	"strconv"
	"strings"
)

// The server records no owner for these. It also ignores an applied status, where that is a subresource.
var (
	untracked         = []string{"apiVersion", "kind", "status"}
	untrackedMetadata = []string{
		"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields",
	}
)

// Missing returns "" if the set still owns all that desired sets. Otherwise it returns the first path in
// desired, by name and index, that someone took or removed, such as spec.containers[0].image.
//
// Ownership alone leaves one case open. In a custom resource, a map that lost all of its fields can look just
// like an atomic map that is still owned. There live decides: the map is lost if none of our values is left
// in it. So a webhook that replaces every value of such an atomic map is taken for drift.
// A list in doubt is far more often atomic than not, and counts as lost only once it is empty.
func (s Set) Missing(desired, live map[string]any) string {
	tracked := without(desired, untracked)
	if metadata, ok := tracked["metadata"].(map[string]any); ok {
		metadata = without(metadata, untrackedMetadata)
		tracked["metadata"] = metadata
		if len(metadata) == 0 {
			delete(tracked, "metadata")
		}
	}
	if isBuiltIn(desired) {
		live = nil
	}
	path, _ := s.root.missingField(tracked, live)
	return strings.TrimPrefix(path, ".")
}

func without(fields map[string]any, names []string) map[string]any {
	rest := maps.Clone(fields)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}

// isBuiltIn reports whether the object's group is surely none of a CRD, which needs a dot in it. Built-in
// types declare all of their nested objects, and a declared one leaves the set with its last field.
func isBuiltIn(obj map[string]any) bool {
	apiVersion, _ := obj["apiVersion"].(string)
	return apiVersion != "" && !strings.Contains(apiVersion, ".")
}

// missing returns the path below n, which is nil if nothing is owned there, to the first value that is lost.
func (n *node) missing(desired, live any) (path string, lost bool) {
	if n.isLeaf() {
		if !emptied(desired, live) {
			return "", false
		}
		n = nil
	}
	switch desired := desired.(type) {
	case nil:
		return "", false
	case map[string]any:
		if len(desired) == 0 {
			return "", n == nil
		}
		liveFields, _ := live.(map[string]any)
		return n.missingField(desired, liveFields)
	case []any:
		if n == nil {
			// An empty list has no owner unless it is atomic.
			return "", len(desired) > 0
		}
		liveItems, _ := live.([]any)
		return n.missingItem(desired, liveItems)
	}
	return "", true
}

// missingField finds the least name without sorting, since nearly always nothing is lost.
func (n *node) missingField(desired, live map[string]any) (path string, lost bool) {
	var first string
	for name, value := range desired {
		if lost && name > first {
			continue
		}
		if below, ok := n.field(name).missing(value, live[name]); ok {
			first, path, lost = name, "."+name+below, true
		}
	}
	return path, lost
}

func (n *node) missingItem(desired, live []any) (path string, lost bool) {
	liveOf := map[*node]any{}
	for _, element := range live {
		liveOf[n.items.find(element)] = element
	}
	for i, element := range desired {
		switch child := n.items.find(element); {
		case child == nil:
			lost = !n.values[token(element)]
		case !child.isLeaf(): // An item keeps at least its key's fields, so one without any is atomic.
			path, lost = child.missing(element, liveOf[child])
		}
		if lost {
			return "[" + strconv.Itoa(i) + "]" + path, true
		}
	}
	return "", false
}

// emptied reports whether a map or list that looks owned as a whole has in fact lost all that we put in it.
// One that is not live at all was removed by a webhook: anyone else would have ended our ownership.
func emptied(desired, live any) bool {
	switch live := live.(type) {
	case map[string]any:
		fields, _ := desired.(map[string]any)
		return len(fields) > 0 && !anySurvives(fields, live)
	case []any:
		elements, _ := desired.([]any)
		return len(elements) > 0 && len(live) == 0
	}
	return false
}

func anySurvives(desired, live map[string]any) bool {
	for name, value := range desired {
		if live[name] == nil {
			continue
		}
		fields, isMap := value.(map[string]any)
		liveFields, _ := live[name].(map[string]any)
		if isMap && anySurvives(fields, liveFields) || token(value) == token(live[name]) {
			return true
		}
	}
	return false
}
