package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Limits bound a document with its aliases written out.
type Limits struct {
	// Depth counts nested maps and lists.
	Depth int
	// Values counts keys and values, and Bytes the text in them.
	Values, Bytes int
}

// Parser parses one piece of a file.
type Parser struct {
	Limits
	Text []byte
	// LinesBefore is the number of the file's lines above Text. It counts in errors, but not in the lines of nodes.
	LinesBefore int
}

// Parse returns the root of each document that is not empty. It refuses a key that is given twice, of which Kubernetes'
// decoders would silently keep the last.
func (p Parser) Parse() ([]*yaml.Node, error) {
	roots, err := p.roots()
	if err != nil {
		return nil, p.Explain(err)
	}
	var size extent
	for _, root := range roots {
		if err := p.measure(root, 0, &size); err != nil {
			return nil, err
		}
		if err := p.checkKeys(root); err != nil {
			return nil, err
		}
	}
	return roots, nil
}

func (p Parser) roots() (roots []*yaml.Node, _ error) {
	if json.Valid(p.Text) && utf8.Valid(p.Text) {
		return slices.DeleteFunc(jsonNodes(p.Text), IsNull), nil
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(p.Text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return roots, nil
		case err != nil:
			return nil, err
		case !IsNull(document.Content[0]):
			roots = append(roots, document.Content[0])
		}
	}
}

// jsonNodes reads valid JSON. The YAML parser would refuse some of it, such as the escapes that stand for an emoji.
func jsonNodes(text []byte) []*yaml.Node {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	for line := 1; ; {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return open[0].Content
		}
		line += bytes.Count(text[start:decoder.InputOffset()], []byte("\n"))
		parent, n := open[len(open)-1], &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			n.Kind, open = yaml.MappingNode, append(open, n)
		case json.Delim('['):
			n.Kind, open = yaml.SequenceNode, append(open, n)
		case nil:
		default:
			n.Value = fmt.Sprint(token)
			if _, isString := token.(string); isString {
				n.Style = yaml.DoubleQuotedStyle
			}
		}
		parent.Content = append(parent.Content, n)
	}
}

// extent is the size of a document with its aliases written out.
type extent struct{ values, bytes int }

// measure adds a node to size, and stops at the first limit that is passed. Depth counts the maps and lists around the node.
func (p Parser) measure(n *yaml.Node, depth int, size *extent) error {
	value := Resolve(n)
	size.values++
	size.bytes += len(value.Value)
	switch {
	case depth == p.Depth && value.Kind != yaml.ScalarNode:
		return p.tooDeep(n.Line)
	case size.values > p.Values || size.bytes > p.Bytes:
		return p.errorOn(n.Line, "the document holds more than %d values or %d MiB with its aliases written out: use fewer", p.Values, p.Bytes>>20)
	}
	for _, child := range value.Content {
		if err := p.measure(child, depth+1, size); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys lets a mapping override what << brings in, which the library's strict mode would refuse.
func (p Parser) checkKeys(n *yaml.Node) error {
	lines := map[string]int{}
	for i, child := range n.Content {
		if key := Resolve(child); n.Kind == yaml.MappingNode && i%2 == 0 && key.Kind == yaml.ScalarNode && key.Tag != "!!merge" {
			if first, seen := lines[key.Value]; seen {
				return p.errorOn(child.Line, "key %.64q is on line %d already: keep one, or put --- between two manifests", key.Value, p.LinesBefore+first)
			}
			lines[key.Value] = child.Line
		}
		if err := p.checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

// Resolve returns the node that an alias stands for, and any other node as it is.
func Resolve(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

// IsNull reports whether a node has no value.
func IsNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }
