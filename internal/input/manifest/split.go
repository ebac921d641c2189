package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"unicode"
)

var marker = regexp.MustCompile(`^(---|\.\.\.|%YAML)(\s|$)`)

// part is the text of one document, and the line on which it starts.
type part struct {
	line   int
	text   []byte
	isJSON bool
}

// split cuts at document markers, so that a broken document does not hide the ones after it.
func split(text []byte) []part {
	var parts []part
	rest, offset := part{line: 1, text: text}, 0
	for line := range bytes.Lines(text) {
		if marker.Match(line) {
			var before part
			before, rest = rest.cut(offset)
			parts = append(parts, before.splitJSON()...)
			offset = 0
			// Only "---" can have a value after it on its line.
			skipped := len(line)
			if line[0] == '-' {
				skipped = len("---")
			}
			_, rest = rest.cut(skipped)
			line = line[skipped:]
		}
		offset += len(line)
	}
	return append(parts, rest.splitJSON()...)
}

// splitJSON takes the objects and arrays of JSON off the start. They need no marker between them, and may have
// escapes that YAML 1.1 lacks.
func (p part) splitJSON() []part {
	var parts []part
	for {
		blank := len(p.text) - len(bytes.TrimLeftFunc(p.text, unicode.IsSpace))
		if blank == len(p.text) {
			return parts
		}
		_, p = p.cut(bytes.LastIndexByte(p.text[:blank], '\n') + 1)
		var raw json.RawMessage
		decoder := json.NewDecoder(bytes.NewReader(p.text))
		if decoder.Decode(&raw) != nil || raw[0] != '{' && raw[0] != '[' {
			return append(parts, p)
		}
		var value part
		value, p = p.cut(int(decoder.InputOffset()))
		value.isJSON, p.text = true, bytes.TrimLeft(p.text, " \t")
		parts = append(parts, value)
	}
}

func (p part) cut(offset int) (before, after part) {
	return part{line: p.line, text: p.text[:offset]}, part{line: p.line + bytes.Count(p.text[:offset], []byte("\n")), text: p.text[offset:]}
}
