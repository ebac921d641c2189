package plan

import "testing"

func TestDecideNamespace(t *testing.T) {
	type f = NamespaceFacts
	for name, c := range map[string]struct {
		facts f
		want  Action
	}{
		"placed":                     {f{Exists: true, Placed: true}, Sync},
		"needed by one object":       {f{Exists: true, Needed: true, Unschedulable: true}, Sync},
		"new, unschedulable":         {f{Exists: true, Placed: true, Unschedulable: true}, Rest},
		"paused":                     {f{Exists: true, Placed: true, Paused: true}, Rest},
		"deleted":                    {f{Exists: true, Deleting: true, Made: true, Linked: true}, DeleteNamespace},
		"deleted, with a finalizer":  {f{Exists: true, Deleting: true, Made: true, Linked: true, Finalizing: true, Vacant: true}, Rest},
		"that in a drain":            {f{Exists: true, Deleting: true, Made: true, Linked: true, Finalizing: true, Vacant: true, Removing: true}, Vacate},
		"a successor is deleted":     {f{Exists: true, Deleting: true, Made: true, Retained: true, Vacant: true}, Rest},
		"deleted, the operator's":    {f{Exists: true, Deleting: true, Made: true, Linked: true, Operators: true}, Rest},
		"moved, with Pods left":      {f{Exists: true, Made: true, Linked: true}, Rest},
		"moved":                      {f{Exists: true, Made: true, Linked: true, Vacant: true}, Vacate},
		"moved, with retained data":  {f{Exists: true, Made: true, Linked: true, Vacant: true, Retained: true}, Rest},
		"absent":                     {f{Made: true, Vacant: true}, Orphan},
		"absent for all of its time": {f{Made: true, Vacant: true, Due: true}, Vacate},
	} {
		if got := DecideNamespace(c.facts); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestNamespaceGoesOnlyByOrderOrEmpty(t *testing.T) {
	var f NamespaceFacts
	vary(switches(&f), func() {
		action := DecideNamespace(f)
		if (action == DeleteNamespace || action == Vacate) && (!f.Made || f.Paused || f.Operators || f.Wanted()) ||
			action == DeleteNamespace && (!f.Deleting || !f.Linked || f.Finalizing) || action == Vacate && (!f.Vacant || !f.Exists && !f.Due) {
			t.Fatalf("%s for %+v", action, f)
		}
	})
}
