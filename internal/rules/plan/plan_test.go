package plan

import (
	"slices"
	"testing"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

var (
	us   = []string{"east"}
	them = []string{"west"}
)

func TestDecide(t *testing.T) {
	linked := &Copy{Linked: true}
	for name, c := range map[string]struct {
		facts Facts
		want  Action
	}{
		"new":                         {Facts{Original: &Original{Wanted: true}}, Sync},
		"placed elsewhere":            {Facts{Original: &Original{Holders: them}}, Rest},
		"finalizer was overwritten":   {Facts{Original: &Original{Wanted: true}, Copy: linked}, Sync},
		"deleted":                     {Facts{Original: &Original{Wanted: true, Deleting: true, Holders: us}, Copy: linked}, Stop},
		"deleted, copy going":         {Facts{Original: &Original{Deleting: true, Holders: us}, Copy: &Copy{Linked: true, Deleting: true}}, Observe},
		"deleted, copy gone":          {Facts{Original: &Original{Deleting: true, Holders: us}}, Release},
		"deleted without a finalizer": {Facts{Original: &Original{Deleting: true}, Copy: linked}, Orphan},
		"deleted, another's copy":     {Facts{Original: &Original{Deleting: true, Holders: us}, Copy: &Copy{}}, Release},
		"absent":                      {Facts{Copy: &Copy{}}, Orphan},
		"moved away":                  {Facts{Original: &Original{Holders: us}, Copy: linked}, Stop},
		"moved here":                  {Facts{Original: &Original{Wanted: true, Holders: them}}, WaitForHolder},
		"created anew":                {Facts{Original: &Original{Wanted: true}, Copy: &Copy{}}, Replace},
		"workspace rebuilt":           {Facts{Original: &Original{Wanted: true}, Copy: &Copy{Inherited: true}}, Sync},
		"paused":                      {Facts{Paused: true, Original: &Original{Deleting: true, Holders: us}, Copy: linked}, Observe},
		"unschedulable, new":          {Facts{Unschedulable: true, Original: &Original{Wanted: true}}, WaitForCapacity},
		"unschedulable, held":         {Facts{Unschedulable: true, Original: &Original{Wanted: true, Holders: us}}, Sync},

		"claim moved":          {Facts{Role: kinds.Claim, Original: &Original{Holders: us}, Copy: linked}, Retain},
		"claim marked":         {Facts{Role: kinds.Claim, Original: &Original{Holders: us}, Copy: &Copy{Linked: true, Retained: true}}, Release},
		"claim deleted":        {Facts{Role: kinds.Claim, Original: &Original{Deleting: true, Holders: us}, Copy: linked}, Stop},
		"claim under new UID":  {Facts{Role: kinds.Claim, Original: &Original{Wanted: true}, Copy: &Copy{Retained: true}}, Sync},
		"claim kept elsewhere": {Facts{Role: kinds.Claim, Original: &Original{Wanted: true, RetainedIn: "west"}}, WaitForData},

		"dependency shared": {Facts{Role: kinds.Dependency, Original: &Original{Wanted: true, Holders: them}}, Sync},
		"dependency spare":  {Facts{Role: kinds.Dependency, Original: &Original{}, Copy: &Copy{Linked: true, Spare: true}}, Drop},

		"run once, vanished": {Facts{RunOnce: true, Original: &Original{Wanted: true, Started: true, Holders: us}}, Abandon},
		"run once, stopping": {Facts{RunOnce: true, Original: &Original{Wanted: true, Holders: us}, Copy: &Copy{Linked: true, Deleting: true}}, Conclude},
		"run once, finished": {Facts{RunOnce: true, Original: &Original{Wanted: true, Started: true, Finished: true}}, Rest},
		"run once, there":    {Facts{RunOnce: true, Original: &Original{Wanted: true, Started: true, Holders: them}}, Rest},
	} {
		c.facts.Target = "east"
		if got := Decide(c.facts); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// everyState yields each combination of facts.
func everyState(yield func(Facts) bool) {
	for n := range 1 << 19 {
		bit := func() bool { set := n&1 == 1; n >>= 1; return set }
		f := Facts{Target: "east", Paused: bit(), Unschedulable: bit(), RunOnce: bit()}
		if dependency, claim := bit(), bit(); dependency {
			f.Role = kinds.Dependency
		} else if claim {
			f.Role = kinds.Claim
		}
		o := &Original{Wanted: bit(), Deleting: bit(), Started: bit(), Finished: bit()}
		for _, target := range []string{"east", "west"} {
			if bit() {
				o.Holders = append(o.Holders, target)
			}
		}
		if bit() {
			o.RetainedIn = "west"
		}
		if bit() {
			f.Original = o
		}
		c := &Copy{Linked: bit() && f.Original != nil, Inherited: bit(), Deleting: bit(), Retained: bit() && f.Role == kinds.Claim}
		if c.Spare = bit() && f.Role == kinds.Dependency; bit() {
			f.Copy = c
		}
		if !yield(f) {
			return
		}
	}
}

func TestPromisesHoldInEveryState(t *testing.T) {
	seen := map[Action]bool{}
	for f := range everyState {
		action := Decide(f)
		seen[action] = true
		deletes, creates := action == Stop || action == Replace || action == Drop, action == Sync && f.Copy == nil
		for promise, broken := range map[string]bool{
			"absence is not an order": action == Stop && (!slices.Contains(f.Original.Holders, "east") || !f.Copy.Linked),
			"data stays":              deletes && f.Role == kinds.Claim && (action != Stop || !f.Original.Deleting),
			"no empty volume":         creates && f.Original.RetainedIn == "west",
			"one cluster at a time":   creates && f.Role != kinds.Dependency && slices.Contains(f.Original.Holders, "west"),
			"nothing left running":    action == Release && f.Copy != nil && f.Copy.Linked && !f.Copy.Retained,
			"nothing runs twice":      creates && f.RunOnce && f.Original.Started,
			"a pause stops change":    f.Paused && action != Rest && action != Observe && action != Conclude,
		} {
			if broken {
				t.Fatalf("%s: %s for %+v with %+v and %+v", promise, action, f, f.Original, f.Copy)
			}
		}
	}
	if len(seen) != 15 {
		t.Errorf("only these actions were reached: %v", seen)
	}
}
