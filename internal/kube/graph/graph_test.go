package graph

import (
	"slices"
	"testing"
)

func TestSetReportsFirstAndLastUsers(t *testing.T) {
	var g Graph[string]
	for _, step := range []struct {
		user           string
		needs, changed []string
	}{
		{"web", []string{"a", "b", "b"}, []string{"a", "b"}},
		{"db", []string{"b"}, nil},
		{"web", []string{"c"}, []string{"c", "a"}},
		{"db", nil, []string{"b"}},
	} {
		if changed := g.Set(step.user, step.needs); !slices.Equal(changed, step.changed) {
			t.Errorf("%s needs %v: changed %v, want %v", step.user, step.needs, changed, step.changed)
		}
	}
	if g.Needed("b") || !slices.Equal(g.Users("c"), []string{"web"}) {
		t.Errorf("b has the users %v, and c %v", g.Users("b"), g.Users("c"))
	}
}
