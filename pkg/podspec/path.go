package podspec

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

const (
	maxPathBytes = 1024
	maxPaths     = 64
	// maxAnnotationBytes is what Kubernetes allows for all of an object's annotations.
	maxAnnotationBytes = 256 << 10
)

// Path says where objects of some kind hold PodSpecs. The zero Path matches nothing.
type Path struct {
	steps []step
}

// A step leads from a value to some of its children. It is a field, an index or a wildcard.
type step interface{ String() string }

type (
	field    string
	index    int
	wildcard struct{}
)

// ParsePath reads a JSONPath of at most 1024 bytes, with or without a leading "$." or "." and kubectl's
// braces. It takes field names, indexes, and the wildcards "[*]" and ".*".
//
// Filters, slices, unions and ".." are refused: with them, whoever writes an object would also decide which
// of its PodSpecs escape the rewrite. So are paths that could lead into metadata or status.
func ParsePath(s string) (Path, error) {
	if len(s) > maxPathBytes {
		return Path{}, tooLong(s)
	}
	steps, err := parseSteps(s)
	if err != nil {
		return Path{}, fmt.Errorf("path %q %w", s, err)
	}
	p := Path{steps}
	if len(p.String()) > maxPathBytes { // Quoting can lengthen it, and it has to read back.
		return Path{}, tooLong(s)
	}
	return p, nil
}

func tooLong(path string) error {
	return fmt.Errorf("path %.40q... is longer than %d bytes: shorten it", path, maxPathBytes)
}

// MustParsePath is ParsePath for constants: it panics on an error.
func MustParsePath(s string) Path {
	p, err := ParsePath(s)
	if err != nil {
		panic(err)
	}
	return p
}

// ParsePaths reads up to 64 paths from up to 256 KiB of text: a JSON array of strings, or one path a line.
// Blank lines and lines that start with "#" are skipped.
func ParsePaths(annotation string) ([]Path, error) {
	if len(annotation) > maxAnnotationBytes {
		return nil, fmt.Errorf("the list of paths is longer than %d bytes: shorten it", maxAnnotationBytes)
	}
	texts, err := splitPaths(annotation)
	if err != nil {
		return nil, err
	}
	if len(texts) > maxPaths {
		return nil, fmt.Errorf("%d paths are more than the limit of %d: cover several with [*]", len(texts), maxPaths)
	}
	var paths []Path
	for _, text := range texts {
		p, err := ParsePath(text)
		if err != nil {
			return nil, err
		}
		paths = append(paths, p)
	}
	return paths, nil
}

// String returns the one spelling that all equal paths share, such as spec.tasks[*].template.spec.
func (p Path) String() string {
	var b strings.Builder
	for _, s := range p.steps {
		b.WriteString(s.String())
	}
	return strings.TrimPrefix(b.String(), ".")
}

func splitPaths(annotation string) ([]string, error) {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(annotation, "\uFEFF")) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	// A path can open with a bracket too, as in ['pod-template'].spec.
	if len(lines) == 0 || lines[0][0] != '[' || strings.HasPrefix(lines[0], "['") {
		return lines, nil
	}
	var texts []string
	if err := json.Unmarshal([]byte(strings.Join(lines, "\n")), &texts); err != nil {
		return nil, fmt.Errorf(`the list of paths is no JSON array of strings (%w): write ["spec.template.spec"], or one path a line`, err)
	}
	return texts, nil
}

func parseSteps(s string) ([]step, error) {
	query, err := jsonpath.Parse(rooted(s))
	if err != nil || !utf8.ValidString(s) {
		// The parser's own words count positions in the rooted text, which the user never wrote.
		return nil, errors.New("is not valid JSONPath: write it like spec.tasks[*].template.spec, and a name with other characters like ['my-field']")
	}
	var steps []step
	for _, segment := range query.Query().Segments() {
		next, err := stepOf(segment)
		if err != nil {
			return nil, err
		}
		steps = append(steps, next)
	}
	return steps, checkStart(steps)
}

// rooted turns the spellings that people know from kubectl into that of RFC 9535.
func rooted(s string) string {
	s = strings.TrimSpace(s)
	if strings.HasPrefix(s, "{") && strings.HasSuffix(s, "}") {
		s = strings.TrimSpace(s[1 : len(s)-1])
	}
	switch {
	case s == "" || s == ".":
		return "$"
	case s[0] == '$':
		return s
	case s[0] == '.' || s[0] == '[':
		return "$" + s
	}
	return "$." + s
}

func stepOf(segment *spec.Segment) (step, error) {
	if segment.IsDescendant() {
		return nil, errors.New(`searches at any depth with "..": name each field on the way`)
	}
	if len(segment.Selectors()) != 1 {
		return nil, errors.New("has several selectors in one bracket: give a path for each")
	}
	switch selector := segment.Selectors()[0].(type) {
	case spec.Name:
		return field(selector), nil
	case spec.WildcardSelector:
		return wildcard{}, nil
	case spec.Index:
		if selector >= 0 {
			return index(selector), nil
		}
	}
	return nil, errors.New("has a filter, a slice or a negative index, which would leave some PodSpecs as they are: use [*]")
}

func checkStart(steps []step) error {
	const remedy = "start at a field that users write, as in spec.template.spec"
	if len(steps) == 0 {
		return errors.New("names the whole object: " + remedy)
	}
	switch first, named := steps[0].(field); {
	case !named:
		return errors.New("does not start with a field name: " + remedy)
	case first == "metadata" || first == "status" || first == "apiVersion" || first == "kind":
		return fmt.Errorf("leads into %s, which is never rewritten: %s", string(first), remedy)
	}
	return nil
}

func (wildcard) String() string { return "[*]" }

func (i index) String() string { return "[" + strconv.Itoa(int(i)) + "]" }

func (f field) String() string {
	if f.plain() {
		return "." + string(f)
	}
	var b strings.Builder
	for _, r := range f {
		switch {
		case r == '\'' || r == '\\':
			b.WriteString(`\` + string(r))
		case r < ' ':
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return "['" + b.String() + "']"
}

// plain reports whether the name can follow a dot.
func (f field) plain() bool {
	for i, r := range f {
		letter := r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		if !letter && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return f != ""
}
