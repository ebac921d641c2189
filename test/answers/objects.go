// Package answers has the objects that the differential test in test/e2e sends to a workspace and to a plain cluster, and the list
// of what may differ in the answers. The manual's page of differences shows that list.
package answers

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// Kind describes the valid objects of one.
type Kind struct {
	// Name names the test, and Resource is for the client.
	Name, APIVersion, Kind, Resource string
	// Body has the fields beside the metadata, in YAML's flow style. "<a|b>" stands for one of a and b, and "(a ~ b)" for a before
	// the edit and b after it. NAMESPACE stands for the object's namespace.
	Body string
	// Status is one that a controller could write, and Beside a manifest that the namespace gets first.
	Status, Beside string
	// Labelled says that its objects go to a cluster only if they have a label of their own.
	Labelled bool
	// Immutable says that a cluster refuses to replace an object by its manifest.
	Immutable bool
}

var (
	alternatives = regexp.MustCompile(`<[^<>]*>`)
	edits        = regexp.MustCompile(`\(([^()~]*)~([^()~]*)\)`)
)

// Bodies returns the fields of one object before and after its edit. Without a source of randomness it returns the sample, which has
// the first of all alternatives.
func (k Kind) Bodies(random *rand.Rand) (before, after string) {
	body := k.Body
	for alternatives.MatchString(body) {
		body = alternatives.ReplaceAllStringFunc(body, func(match string) string {
			choices := strings.Split(match[1:len(match)-1], "|")
			if random == nil {
				return choices[0]
			}
			return choices[random.IntN(len(choices))]
		})
	}
	return edits.ReplaceAllString(body, "$1"), edits.ReplaceAllString(body, "$2")
}
