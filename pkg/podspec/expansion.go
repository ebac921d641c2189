package podspec

import "strings"

// A term is a piece of a variable's value: literal text, or a $(NAME) for the kubelet to expand.
type term struct {
	text        string
	isReference bool
}

// parseTerms reads a value as the kubelet does. "$$" is one "$", and so is a "$" that opens no reference.
func parseTerms(value string) []term {
	var terms []term
	lastClose := strings.LastIndexByte(value, ')')
	for at := 0; at < len(value); {
		next, width := term{text: "$"}, 1
		switch rest := value[at:]; {
		case strings.HasPrefix(rest, "$$"):
			width = 2
		case strings.HasPrefix(rest, "$(") && at < lastClose:
			width = strings.IndexByte(rest, ')') + 1
			next = term{text: rest[2 : width-1], isReference: true}
		case rest[0] != '$':
			next.text, _, _ = strings.Cut(rest, "$")
			width = len(next.text)
		}
		terms = append(terms, next)
		at += width
	}
	return terms
}

// String spells the term so that it means the same whatever stands around it.
func (t term) String() string {
	if t.isReference {
		return "$(" + t.text + ")"
	}
	return escape(t.text)
}

func escape(text string) string { return strings.ReplaceAll(text, "$", "$$") }
