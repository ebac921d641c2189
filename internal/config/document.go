package config

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kcp-syncer/syncer/internal/input"
)

// The limits of a config file, and of a file of values.
const (
	maxFileSize = 1 << 20
	maxDepth    = 32
	maxValues   = 200_000
	maxText     = 4 << 20
)

// noBreakSpace matches one that the parser would take for a part of a key or a value.
var noBreakSpace = regexp.MustCompile(`(?m)^[ -]*([\w./-]+: *)?\x{a0}`)

// parseDocument returns the one YAML document in data that is not empty, or nil if there is none.
func parseDocument(data []byte) (*yaml.Node, error) {
	text := input.Text(data)
	if found := noBreakSpace.FindIndex(text); found != nil {
		return nil, input.ErrorOn(input.LineAt(text, found[0]), "this line has a no-break space, as from a web page: type a plain space")
	}
	roots, err := input.Parser{Limits: input.Limits{Depth: maxDepth, Values: maxValues, Bytes: maxText}, Text: text}.Parse()
	switch {
	case len(roots) == 0:
		return nil, err
	case len(roots) > 1:
		return nil, input.ErrorOn(roots[1].Line, "a second document starts here: put all the settings in one")
	}
	return roots[0], nil
}

// entry is one key of a mapping.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

// entriesOf returns a mapping's own keys, then those that << brings in and that it lacks.
func entriesOf(n *yaml.Node, p place) ([]entry, error) {
	if input.Resolve(n).Kind != yaml.MappingNode {
		return nil, wrongType(n, p, "keys with values")
	}
	var entries []entry
	var merged []*yaml.Node
	for pair := range slices.Chunk(input.Resolve(n).Content, 2) {
		switch key, value := input.Resolve(pair[0]), input.Resolve(pair[1]); {
		case key.Kind != yaml.ScalarNode:
			return nil, wrongType(pair[0], p, "a name as its key")
		case key.ShortTag() != "!!merge":
			entries = append(entries, entry{key.Value, pair[0].Line, pair[1]})
		case value.Kind == yaml.SequenceNode:
			merged = slices.Concat(value.Content, merged)
		default:
			merged = slices.Insert(merged, 0, pair[1])
		}
	}
	for _, mapping := range merged {
		more, err := entriesOf(mapping, p)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(entries, func(e entry) bool {
		overridden := seen[e.key]
		seen[e.key] = true
		return overridden
	}), nil
}
