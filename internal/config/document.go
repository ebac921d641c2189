package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a file. The last three count an alias as all that it stands for.
const (
	maxFileSize = 1 << 20
	maxDepth    = 32
	maxValues   = 200_000
	maxText     = 4 << 20
)

// parseDocument returns the one YAML document in data that is not empty, or nil if there is none.
func parseDocument(data []byte) (*yaml.Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, errorOn(1, "%v: save the file as UTF-8", err)
	}
	// The parser would take one for a part of the key.
	if found := noBreakSpace.FindIndex(text); found != nil {
		return nil, errorOn(lineAt(text, found[0]), "this line has a no-break space, as from a web page: type a plain space")
	}
	if utf8.Valid(text) && json.Valid(text) {
		text = jsonString.ReplaceAllFunc(text, requote)
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			return root, new(extent).measure(root, 1)
		case err != nil:
			return nil, syntaxError(text, err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, errorOn(document.Content[0].Line, "a second document starts here: put all the settings in one")
		default:
			root = document.Content[0]
		}
	}
}

// requote writes a string of JSON with YAML's escapes. The parser refuses the surrogate pairs that stand for emoji.
func requote(literal []byte) []byte {
	var value string
	_ = json.Unmarshal(literal, &value) // The whole text is valid.
	return strconv.AppendQuote(nil, value)
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

var (
	noBreakSpace  = regexp.MustCompile(`(?m)^[ -]*([\w./-]+: *)?\x{a0}`)
	jsonString    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	slashComment  = regexp.MustCompile(`(?m)(?:\A|[{[,]\s*$)\s*(//)`)
	syntaxLine    = regexp.MustCompile(`^line (\d+): (.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// syntaxError takes the line from the library's message, which has it nowhere else, and omits it for line 1
// and for what is not text.
func syntaxError(text []byte, err error) error {
	notText := func(r rune) bool { return r == utf8.RuneError || r < ' ' && !strings.ContainsRune("\t\r\n", r) }
	if i := bytes.IndexFunc(text, notText); i >= 0 {
		return errorOn(lineAt(text, i), "this line has bytes that are not text: save the file as UTF-8")
	}
	if found := slashComment.FindSubmatchIndex(text); found != nil {
		return errorOn(lineAt(text, found[2]), "neither JSON nor YAML has // comments: use #")
	}
	line, message := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if m := syntaxLine.FindStringSubmatch(message); m != nil {
		line, _ = strconv.Atoi(m[1])
		message = m[2]
	} else if m := unknownAnchor.FindStringSubmatch(message); m != nil {
		line = lineAt(text, max(0, bytes.Index(text, []byte("*"+m[1]))))
	}
	remedy := "indent with spaces, not tabs, and quote values with *, [ or a colon"
	if bytes.HasPrefix(text, []byte("```")) {
		remedy = "remove the Markdown fence"
	}
	return errorOn(line, "not valid YAML, here or just below: %s: %s", message, remedy)
}

// extent is the size of a document with its aliases written out.
type extent struct{ values, text int }

func (e *extent) measure(n *yaml.Node, depth int) error {
	value := resolve(n)
	e.values++
	e.text += len(value.Value)
	switch {
	case depth > maxDepth:
		return errorOn(n.Line, "values nest more than %d deep: look for an alias inside its own anchor", maxDepth)
	case e.values > maxValues || e.text > maxText:
		return errorOn(n.Line, "the file holds more than %d values or %d MiB with its aliases written out: use fewer", maxValues, maxText>>20)
	}
	for _, child := range value.Content {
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

// entry is one key of a mapping.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

// entriesOf returns a mapping's own keys, then those that << brings in and that it lacks.
func entriesOf(n *yaml.Node, p place) ([]entry, error) {
	if resolve(n).Kind != yaml.MappingNode {
		return nil, wrongType(n, p, "keys with values")
	}
	var entries, merged []entry
	lines := map[string]int{}
	for pair := resolve(n).Content; len(pair) > 0; pair = pair[2:] {
		key, line := resolve(pair[0]), pair[0].Line
		if key.Kind != yaml.ScalarNode {
			return nil, wrongType(pair[0], p, "a name as its key")
		}
		if first, seen := lines[key.Value]; seen {
			return nil, errorOn(line, "key %q is on line %d already: keep one", key.Value, first)
		}
		lines[key.Value] = line
		var err error
		if key.ShortTag() != "!!merge" {
			entries = append(entries, entry{key.Value, line, pair[1]})
		} else if merged, err = mergedEntries(pair[1], p); err != nil {
			return nil, err
		}
	}
	for _, e := range merged {
		if _, seen := lines[e.key]; !seen {
			lines[e.key] = e.line
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func mergedEntries(n *yaml.Node, p place) ([]entry, error) {
	if resolve(n).Kind != yaml.SequenceNode {
		return entriesOf(n, p)
	}
	var all []entry
	for _, item := range resolve(n).Content {
		entries, err := entriesOf(item, p)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}
