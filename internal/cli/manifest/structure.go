package manifest

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

var (
	errTooDeep = fmt.Errorf("it is nested more than %d deep", MaxDepth)
	errAliases = errors.New("its aliases expand to more than an object can hold")
)

// repeatedKey is a mistake that kubectl's decoders pass over: they keep the last value.
func repeatedKey(key string, first, again int) error {
	return fmt.Errorf("the key %.64q on line %d is on line %d already: keep one, or put --- between two manifests", key, again, first)
}

// checkJSON refuses deep nesting and repeated keys. Depth counts the maps and lists around the value.
func (p part) checkJSON(value gjson.Result, depth int) (err error) {
	if value.Type != gjson.JSON {
		return nil
	}
	if depth == MaxDepth {
		return errTooDeep
	}
	offsets := map[string]int{}
	value.ForEach(func(key, child gjson.Result) bool {
		if first, seen := offsets[key.Str]; seen && value.IsObject() {
			err = repeatedKey(key.Str, p.lineAt(first), p.lineAt(key.Index))
		} else {
			offsets[key.Str] = key.Index
			err = p.checkJSON(child, depth+1)
		}
		return err == nil
	})
	return err
}

// checkKeys lets a mapping override what << brings in, which the library's strict mode would refuse.
func (p part) checkKeys(n *yaml.Node) error {
	lines := map[string]int{}
	for i, child := range n.Content {
		if key := resolve(child); n.Kind == yaml.MappingNode && i%2 == 0 && key.Kind == yaml.ScalarNode && key.Tag != "!!merge" {
			line := p.line + child.Line - 1
			if first, seen := lines[key.Value]; seen {
				return repeatedKey(key.Value, first, line)
			}
			lines[key.Value] = line
		}
		if err := p.checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

// extent is the size of a YAML document with its aliases written out.
type extent int

func (e *extent) measure(n *yaml.Node, depth int) error {
	n = resolve(n)
	switch *e += extent(1 + len(n.Value)); {
	case *e > MaxBytes:
		return errAliases
	case depth == MaxDepth && n.Kind != yaml.ScalarNode:
		return errTooDeep
	}
	for _, child := range n.Content {
		if err := e.measure(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
