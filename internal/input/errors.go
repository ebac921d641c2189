package input

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// ErrorOn returns an error that starts with the number of a line. The caller puts "FILE:" or "line " before it.
func ErrorOn(line int, format string, args ...any) error {
	return fmt.Errorf("%d: %s", line, fmt.Sprintf(format, args...))
}

func (p Parser) errorOn(line int, format string, args ...any) error {
	return ErrorOn(p.LinesBefore+line, format, args...)
}

func (p Parser) tooDeep(line int) error {
	return p.errorOn(line, "values nest more than %d deep: flatten them, or look for an alias inside its own anchor", p.Depth)
}

// LineAt returns the number of the line that has the byte at an offset.
func LineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// slips are common causes of a syntax error, for which the parser's own message is of no help. The line is that of the match's end.
var slips = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x{fffd}]`), "this line has bytes that are not text: save the file as UTF-8"},
	{regexp.MustCompile("\\A```"), "this line is a Markdown fence: take out the lines of backticks"},
	{regexp.MustCompile(`(?s)\A([{[\s]*|\s*[{[].*?\n\s*)//`), "neither JSON nor YAML has // comments: use #"},
	{regexp.MustCompile(`:\x{a0}`), "this line has a no-break space, as from a web page: type a plain space"},
}

var (
	// safeMessage matches those of the parser's messages that quote nothing from the file. The parser leaves out line 1.
	safeMessage   = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not find|could not find|found|mapping|block|control|document contains) [^"\x60]*)$`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// Explain turns a YAML library's error about the text into one that has the line and a remedy, and quotes no value.
func (p Parser) Explain(err error) error {
	for _, slip := range slips {
		if found := slip.pattern.FindIndex(p.Text); found != nil {
			return p.errorOn(LineAt(p.Text, found[1]), "%s", slip.message)
		}
	}
	if strings.Contains(err.Error(), "exceeded max depth") {
		return p.tooDeep(1)
	}
	line, cause := 1, "an alias, tag, key or number cannot be read"
	if m := safeMessage.FindStringSubmatch(err.Error()); m != nil {
		line, _ = strconv.Atoi(m[1])
		cause = m[2]
	} else if m := unknownAnchor.FindStringSubmatch(err.Error()); m != nil {
		line = LineAt(p.Text, max(0, bytes.Index(p.Text, []byte("*"+m[1]))))
	}
	return p.errorOn(max(line, 1), "not valid YAML or JSON, here or below: %s: indent with spaces, not tabs, and quote values that have *, !, {, [ or a colon", cause)
}
