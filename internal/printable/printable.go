// Package printable makes other people's text safe to show on a terminal.
package printable

import (
	"strings"
	"unicode"
)

// Line replaces with a space each character that could end the line, move the cursor or reorder the text.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
