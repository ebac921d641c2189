package plan

import "testing"

func TestDecideDeletion(t *testing.T) {
	for name, c := range map[string]struct {
		facts       DeletionFacts
		want        Deletion
		takesClaims bool
	}{
		"seen, in the background":     {DeletionFacts{Asked: "Background", Unshown: true}, Deletion{"Background", true}, true},
		"seen, in the foreground":     {DeletionFacts{Asked: "Foreground"}, Deletion{"Foreground", true}, true},
		"seen, before the collector":  {DeletionFacts{Asked: "Orphan", Owned: true}, Deletion{"Orphan", true}, false},
		"the mirrors have its name":   {DeletionFacts{Owned: true, Unshown: true}, Deletion{"Background", true}, true},
		"the mirrors have lost it":    {DeletionFacts{Disowned: true}, Deletion{"Orphan", true}, false},
		"the mirrors disagree":        {DeletionFacts{Owned: true, Disowned: true}, Deletion{"Background", false}, false},
		"its Pods have no mirror":     {DeletionFacts{Unshown: true}, Deletion{"Orphan", false}, false},
		"it has never shown anything": {DeletionFacts{}, Deletion{"Background", false}, false},
	} {
		if got := DecideDeletion(c.facts); got != c.want || got.TakesClaims() != c.takesClaims {
			t.Errorf("%s: got %+v, which takes claims: %t", name, got, got.TakesClaims())
		}
	}
}
