package podspec

import (
	"fmt"
	"slices"
	"strings"
)

// Match is one PodSpec in an object. Its maps are the object's own, so a change to them changes the object.
type Match struct {
	// Location is a path with no wildcard, such as spec.workerGroupSpecs[0].template.spec.
	Location string
	Spec     map[string]any
	// Metadata is that of the Pod template around Spec. It is nil if there is none, and for a bare Pod.
	Metadata map[string]any
}

// Find returns the PodSpecs that the paths lead to, each once, sorted by location. Templates can be optional,
// so a path may lead to nothing, to null or to an empty object. Anything else without containers is an error.
func Find(obj map[string]any, paths []Path) ([]Match, error) {
	var hits []hit
	for _, p := range paths {
		if len(p.steps) > 0 {
			hits = follow(hits, hit{value: obj}, p.steps)
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return strings.Compare(a.location, b.location) })
	hits = slices.CompactFunc(hits, func(a, b hit) bool { return a.location == b.location })

	var matches []Match
	for _, h := range hits {
		spec, isObject := h.value.(map[string]any)
		if h.value == nil || isObject && len(spec) == 0 {
			continue
		}
		if reason := whyNoPodSpec(h.value); reason != "" {
			return nil, fmt.Errorf("%s is not a PodSpec: %s", h.location, reason)
		}
		matches = append(matches, Match{Location: h.location, Spec: spec, Metadata: h.metadata})
	}
	return matches, nil
}

// A hit is a value that a path has reached.
type hit struct {
	location string
	value    any
	metadata map[string]any
}

// follow appends to hits all that the steps lead to from h.
func follow(hits []hit, h hit, steps []step) []hit {
	if len(steps) == 0 {
		h.location = strings.TrimPrefix(h.location, ".")
		return append(hits, h)
	}
	fields, _ := h.value.(map[string]any)
	items, _ := h.value.([]any)
	switch s := steps[0].(type) {
	case field:
		if fields[string(s)] != nil {
			hits = follow(hits, h.field(fields, string(s)), steps[1:])
		}
	case index:
		if int(s) < len(items) {
			hits = follow(hits, h.item(items, int(s)), steps[1:])
		}
	case wildcard:
		for name := range fields {
			hits = follow(hits, h.field(fields, name), steps[1:])
		}
		for i := range items {
			hits = follow(hits, h.item(items, i), steps[1:])
		}
	}
	return hits
}

func (h hit) field(fields map[string]any, name string) hit {
	child := hit{location: h.location + field(name).String(), value: fields[name]}
	if name == "spec" && h.location != "" {
		child.metadata, _ = fields["metadata"].(map[string]any)
	}
	return child
}

func (h hit) item(items []any, i int) hit {
	return hit{location: h.location + index(i).String(), value: items[i]}
}

func whyNoPodSpec(value any) string {
	const remedy = "; correct the object or the path"
	spec, ok := value.(map[string]any)
	if !ok {
		return "it is " + describe(value) + remedy
	}
	containers, present := spec["containers"]
	_, isList := containers.([]any)
	switch {
	case !present && spec["spec"] != nil:
		return "it looks like a Pod template; add .spec to the path"
	case !present:
		return "it has no containers" + remedy
	case !isList && containers != nil: // Go clients write null for a template that they leave empty.
		return "its containers are " + describe(containers) + ", not a list" + remedy
	}
	return ""
}
