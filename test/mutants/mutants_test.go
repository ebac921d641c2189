package mutants

import (
	"go/parser"
	"go/token"
	"testing"
)

func TestEachMutantApplies(t *testing.T) {
	for _, m := range all {
		path, mutated, err := m.Apply("../..")
		if err != nil {
			t.Errorf("%s: %v", m.Name, err)
		} else if _, err := parser.ParseFile(token.NewFileSet(), path, mutated, parser.SkipObjectResolution); err != nil {
			t.Errorf("%s: the outcome is not Go: %v", m.Name, err)
		}
	}
}
