package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	goyaml "go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

var (
	marker      = regexp.MustCompile(`^(---|\.\.\.|%YAML)(\s|$)`)
	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not find|could not find|found|mapping|block|control) [^"\x60]*)$`)
)

// part is the text between two document markers.
type part struct {
	line int
	text []byte
}

func split(text []byte) []part {
	parts := []part{{line: 1}}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if marker.Match(line) {
			parts = append(parts, part{line: number})
			if line[0] == '-' {
				line = line[len("---"):]
			} else {
				line = []byte("\n")
			}
		}
		last := &parts[len(parts)-1]
		if len(last.text) == 0 && len(bytes.TrimSpace(line)) == 0 {
			last.line++
			continue
		}
		last.text = append(last.text, line...)
	}
	return parts
}

// decode returns no value for a part that is all comments, and several for a stream of JSON.
func (p part) decode() ([]any, error) {
	values, jsonErr := decodeJSON(p.text)
	if jsonErr == nil {
		return values, nil
	}
	value, err := decodeYAML(p.text)
	if err != nil {
		return values, p.explain(err)
	}
	if value == nil {
		return nil, nil
	}
	return []any{value}, nil
}

// decodeJSON goes first, because YAML 1.1 lacks some of JSON's escapes.
func decodeJSON(text []byte) ([]any, error) {
	var values []any
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil || raw[0] != '{' && raw[0] != '[' {
			return values, errors.New("not JSON")
		}
		var value any
		if err := utiljson.Unmarshal(raw, &value); err != nil {
			return values, err
		}
		values = append(values, value)
	}
}

func decodeYAML(text []byte) (value any, err error) {
	if err := checkYAML(text); err != nil {
		return nil, err
	}
	converted, err := yaml.YAMLToJSON(text)
	if err == nil {
		err = utiljson.Unmarshal(converted, &value)
	}
	return value, err
}

// checkYAML finds what the conversion would pass over or choke on: text after the value, and vast aliases.
func checkYAML(text []byte) error {
	var value any
	decoder := goyaml.NewDecoder(bytes.NewReader(text))
	for err := error(nil); !errors.Is(err, io.EOF); err = decoder.Decode(&value) {
		if err != nil {
			return err
		}
		if size(value) > MaxBytes {
			return errTooLarge
		}
	}
	return nil
}

func size(value any) int {
	total := 1
	switch value := value.(type) {
	case string:
		total += len(value)
	case []any:
		for _, item := range value {
			total += size(item)
		}
	case map[any]any:
		for key, item := range value {
			total += size(key) + size(item)
		}
	}
	return total
}

// explain passes on only those of the parser's messages that quote nothing, with the file's line numbers.
func (p part) explain(err error) error {
	match := syntaxError.FindStringSubmatch(err.Error())
	switch {
	case errors.Is(err, errTooLarge), strings.Contains(err.Error(), "excessive aliasing"):
		return errors.New("its aliases expand to more than an object can hold")
	case strings.Contains(err.Error(), "exceeded max depth"):
		return fmt.Errorf("it is nested more than %d deep", MaxDepth)
	case bytes.HasPrefix(p.text, []byte("```")):
		return errors.New("it starts with a Markdown fence: take out the lines of backticks")
	case bytes.HasPrefix(bytes.TrimLeft(p.text, "{[ \t\n"), []byte("//")):
		return errors.New("it starts with a // comment, which neither JSON nor YAML has: use #")
	case bytes.Contains(p.text, []byte(":\u00a0")):
		return errors.New("it has a no-break space after a colon: use a plain space")
	case match == nil:
		return errors.New("it has an alias, tag, key or number that JSON cannot hold: quote values that start with *, ! or {")
	}
	line, _ := strconv.Atoi(match[1])
	return fmt.Errorf("not valid YAML or JSON near line %d: %s", p.line+max(line-1, 0), match[2])
}
