package graph

import (
	"math/rand/v2"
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

func TestGraphAnswersLikeAListOfEachUsersNeeds(t *testing.T) {
	const keys = 6
	var g Graph[int]
	var lists [keys][]int
	usersOf := func(need int) (users []int) {
		for user, needs := range lists {
			if slices.Contains(needs, need) {
				users = append(users, user)
			}
		}
		return users
	}
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 5000 {
		user, needs := random.IntN(keys), make([]int, random.IntN(4))
		for i := range needs {
			needs[i] = random.IntN(keys) // also twice, or the user itself
		}
		var wasNeeded [keys]bool
		for key := range keys {
			wasNeeded[key] = usersOf(key) != nil
		}
		lists[user] = needs
		changed := g.Set(user, needs)
		for key := range keys {
			users := usersOf(key)
			needed := users != nil
			needs := slices.Collect(g.Needs(key))
			if !g.Has(key, needs) || g.Has(key, append(needs, key)) {
				t.Fatalf("step %d: Has does not tell the needs %v of %d from others", step, needs, key)
			}
			if got := slices.Sorted(slices.Values(g.Users(key))); !slices.Equal(got, users) || g.Needed(key) != needed || !slices.Equal(needs, lists[key]) {
				t.Fatalf("step %d: %d has the users %v and the needs %v, want those in %v", step, key, got, needs, lists)
			}
			if slices.Contains(changed, key) != (needed != wasNeeded[key]) {
				t.Fatalf("step %d: changed %v, and %d went from needed %t to %t", step, changed, key, wasNeeded[key], needed)
			}
			if kept := g.nodes[key] != nil; kept != (needed || len(lists[key]) > 0) {
				t.Fatalf("step %d: %d is kept: %t, with %v", step, key, kept, lists)
			}
		}
	}
}
