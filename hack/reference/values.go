package main

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// chartValues lists the keys of a chart's values.yaml, each with the comment above it. The keys of config have a table of their own.
func chartValues(path string) (table, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	return append(table{{"value", "default", "meaning"}}, valueRows("", document.Content[0])...), nil
}

var commentMark = regexp.MustCompile(`(?m)^#`)

func valueRows(prefix string, mapping *yaml.Node) (rows table) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		name, value, meaning := prefix+pair[0].Value, pair[1], prose(commentMark.ReplaceAllString(pair[0].HeadComment, ""))
		switch hasComment := func(n *yaml.Node) bool { return n.HeadComment != "" }; {
		case name == "config":
			rows = append(rows, []string{code(name), "", meaning})
		case value.Kind == yaml.MappingNode && slices.ContainsFunc(value.Content, hasComment):
			rows = slices.Concat(rows, table{{code(name), "", meaning}}, valueRows(name+".", value))
		default:
			value.Style |= yaml.FlowStyle
			text, _ := yaml.Marshal(value) // A node that was parsed can be written.
			rows = append(rows, []string{code(name), code(strings.Join(strings.Fields(string(text)), " ")), meaning})
		}
	}
	return rows
}
