// Package mutants lists agents with one deliberate bug each, which the soak test in test/e2e/model must catch. That test takes long
// and is seldom run, so this package's own test shows at once when a change to the agent has left a mutant behind.
package mutants

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Mutation replaces one piece of the agent's source.
type Mutation struct{ File, Old, New string }

// Mutant is an agent with a Mutation, which must lie within the body of one function.
type Mutant struct {
	Name string
	Mutation
}

var all []Mutant

// add takes a file below internal.
func add(name, file, old, replacement string) Mutant {
	m := Mutant{name, Mutation{"internal/" + file, old, replacement}}
	all = append(all, m)
	return m
}

// Apply returns the path of the file in a checkout, and its new text. It writes nothing.
func (m Mutation) Apply(checkout string) (path, mutated string, _ error) {
	path = filepath.Join(checkout, m.File)
	text, err := os.ReadFile(path)
	if err != nil {
		return "", "", fmt.Errorf("%w: bring the mutant up to date", err)
	}
	at, err := m.find(string(text))
	if err != nil {
		return "", "", err
	}
	return path, string(text[:at]) + m.New + string(text[at+len(m.Old):]), nil
}

// find returns the offset of the piece that is to be replaced.
func (m Mutation) find(text string) (int, error) {
	if n := strings.Count(text, m.Old); n != 1 {
		return 0, fmt.Errorf("%s has %q %d times, not once: bring the mutant up to date", m.File, m.Old, n)
	}
	return strings.Index(text, m.Old), nil
}
