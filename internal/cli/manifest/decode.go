package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	goyaml "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not find|could not find|found|mapping|block|control) [^"\x60]*)$`)

// decode returns nil for a part that is all comments.
func (p part) decode() (value any, err error) {
	text := p.text
	if p.isJSON {
		err = p.checkJSON(gjson.ParseBytes(text), 0)
	} else {
		text, err = p.toJSON()
	}
	if err != nil {
		return nil, err
	}
	if err := utiljson.Unmarshal(text, &value); err != nil {
		return nil, p.explain(err)
	}
	return value, nil
}

// toJSON converts YAML as kubectl does, after a look for what that would pass over or choke on.
func (p part) toJSON() ([]byte, error) {
	for decoder := goyaml.NewDecoder(bytes.NewReader(p.text)); ; {
		var document goyaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, p.explain(err)
		}
		if err := cmp.Or(new(extent).measure(document.Content[0], 0), p.checkKeys(&document)); err != nil {
			return nil, err
		}
	}
	text, err := yaml.YAMLToJSON(p.text)
	if err != nil {
		return nil, p.explain(err)
	}
	return text, nil
}

// explain passes on only those of the parser's messages that quote nothing, with the file's line numbers.
func (p part) explain(err error) error {
	match := syntaxError.FindStringSubmatch(err.Error())
	switch {
	case strings.Contains(err.Error(), "excessive aliasing"):
		return errAliases
	case strings.Contains(err.Error(), "exceeded max depth"):
		return errTooDeep
	case bytes.HasPrefix(p.text, []byte("```")):
		return errors.New("it starts with a Markdown fence: take out the lines of backticks")
	case bytes.HasPrefix(bytes.TrimLeft(p.text, "{[ \t\n"), []byte("//")):
		return errors.New("it starts with a // comment, which neither JSON nor YAML has: use #")
	case bytes.Contains(p.text, []byte(":\u00a0")):
		return errors.New("it has a no-break space after a colon: use a plain space")
	case match == nil:
		return errors.New("it has an alias, tag, key or number that JSON cannot hold: quote values that start with *, ! or {")
	}
	if strings.HasSuffix(match[2], "cannot start any token") && bytes.Contains(p.text, []byte("\n\t")) {
		match[2] += ": indent with spaces, not tabs"
	}
	line, _ := strconv.Atoi(match[1])
	return fmt.Errorf("not valid YAML or JSON near line %d: %s", p.line+max(line-1, 0), match[2])
}
