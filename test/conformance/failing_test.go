//go:build conformance

package conformance

import (
	_ "embed"
	"strings"
)

//go:embed failing.txt
var failingList string

const (
	// raceMark starts the reason of a spec that can pass by luck. Such a spec never counts as passed.
	raceMark = "A race:"
	// plainMark is a line of its own after a reason.
	plainMark = "It fails on the lab's plain cluster too."
)

// failure is why a spec cannot pass.
type failure struct {
	reason   string
	plainToo bool
}

// listedFailures returns them by the specs' names.
func listedFailures() map[string]*failure {
	failures := map[string]*failure{}
	var latest *failure
	for line := range strings.Lines(failingList) {
		switch text := strings.TrimSpace(line); {
		case line[0] == '[':
			latest = &failure{}
			failures[text] = latest
		case text == plainMark:
			latest.plainToo = true
		case line[0] == ' ':
			latest.reason = text
		}
	}
	return failures
}
