package plan

import (
	"cmp"
	"reflect"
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
		want  Step
	}{
		"new":                         {Facts{Original: &Original{Wanted: true}}, do(Sync)},
		"placed elsewhere":            {Facts{Original: &Original{Holders: them}}, do(Rest)},
		"finalizer was overwritten":   {Facts{Original: &Original{Wanted: true}, Copy: linked}, do(Sync)},
		"deleted":                     {Facts{Original: &Original{Wanted: true, Deleting: true, Holders: us}, Copy: linked}, deleteCopy(Ordered)},
		"deleted, copy going":         {Facts{Original: &Original{Deleting: true, Holders: us}, Copy: &Copy{Linked: true, Deleting: true}}, do(Observe)},
		"deleted, copy gone":          {Facts{Original: &Original{Deleting: true, Holders: us}}, do(Release)},
		"deleted without a finalizer": {Facts{Original: &Original{Deleting: true}, Copy: linked}, do(Orphan)},
		"deleted, another's copy":     {Facts{Original: &Original{Deleting: true, Holders: us}, Copy: &Copy{}}, do(Release)},
		"absent":                      {Facts{Copy: &Copy{}}, do(Orphan)},
		"moved away":                  {Facts{Original: &Original{Holders: us}, Copy: linked}, deleteCopy(Ordered)},
		"moved here":                  {Facts{Original: &Original{Wanted: true, Holders: them}}, do(WaitForHolder)},
		"created anew":                {Facts{Original: &Original{Wanted: true}, Copy: &Copy{}}, do(Adopt)},
		"deleted, and created anew":   {Facts{Original: &Original{Wanted: true}, Copy: &Copy{OriginalDeleted: true}}, do(Replace)},
		"run once, created anew":      {Facts{RunOnce: true, Original: &Original{Wanted: true}, Copy: &Copy{Finished: true}}, do(Replace)},
		"workspace rebuilt":           {Facts{Original: &Original{Wanted: true}, Copy: &Copy{Inherited: true}}, do(Sync)},
		"paused":                      {Facts{Paused: true, Original: &Original{Deleting: true, Holders: us}, Copy: linked}, do(Observe)},
		"unschedulable, new":          {Facts{Unschedulable: true, Original: &Original{Wanted: true}}, do(WaitForCapacity)},
		"unschedulable, held":         {Facts{Unschedulable: true, Original: &Original{Wanted: true, Holders: us}}, do(Sync)},

		"claim moved":          {Facts{Role: kinds.Claim, Original: &Original{Holders: us}, Copy: linked}, do(Retain)},
		"claim marked":         {Facts{Role: kinds.Claim, Original: &Original{Holders: us}, Copy: &Copy{Linked: true, Retained: true}}, do(Release)},
		"claim deleted":        {Facts{Role: kinds.Claim, Original: &Original{Deleting: true, Holders: us}, Copy: linked}, deleteCopy(Ordered)},
		"claim under new UID":  {Facts{Role: kinds.Claim, Original: &Original{Wanted: true}, Copy: &Copy{Retained: true}}, do(Sync)},
		"claim kept elsewhere": {Facts{Role: kinds.Claim, Original: &Original{Wanted: true, RetainedIn: "west"}}, do(WaitForData)},

		"dependency shared": {Facts{Role: kinds.Dependency, Original: &Original{Wanted: true, Holders: them}}, do(Sync)},
		"dependency spare":  {Facts{Role: kinds.Dependency, Original: &Original{}, Copy: &Copy{Linked: true, Spare: true}}, deleteCopy(Unneeded)},

		"dependency deleted":              {Facts{Role: kinds.Dependency, Copy: &Copy{OriginalDeleted: true}}, deleteCopy(OriginalGone)},
		"dependency absent":               {Facts{Role: kinds.Dependency, Copy: &Copy{}}, do(Orphan)},
		"dependency named, unschedulable": {Facts{Role: kinds.Dependency, Unschedulable: true, Original: &Original{Wanted: true, Named: true}}, do(Sync)},
		"workload deleted as it was held": {Facts{Copy: &Copy{OriginalDeleted: true}}, deleteCopy(OriginalGone)},
		"claim deleted as it was held":    {Facts{Role: kinds.Claim, Copy: &Copy{OriginalDeleted: true}}, do(Orphan)},
		"orphan due":                      {Facts{Copy: &Copy{Due: true}}, deleteCopy(Orphaned)},
		"orphaned claim due":              {Facts{Role: kinds.Claim, Copy: &Copy{Due: true}}, do(RetainOrphan)},

		"finalizing":                {Facts{Original: &Original{Wanted: true, Deleting: true, Finalizing: true, Holders: us}, Copy: linked}, do(Observe)},
		"finalizing, moved":         {Facts{Original: &Original{Deleting: true, Finalizing: true, Holders: us}, Copy: linked}, deleteCopy(Ordered)},
		"finalizing, copy gone":     {Facts{Original: &Original{Wanted: true, Deleting: true, Finalizing: true, Holders: us}}, do(Release)},
		"finalizing claim":          {Facts{Role: kinds.Claim, Original: &Original{Deleting: true, Finalizing: true, Holders: us}, Copy: linked}, do(Observe)},
		"finalizing claim, removal": {Facts{Role: kinds.Claim, Removing: true, Original: &Original{Deleting: true, Finalizing: true, Holders: us}, Copy: linked}, do(Retain)},
		"finalizing dependency":     {Facts{Role: kinds.Dependency, Original: &Original{Wanted: true, Deleting: true, Finalizing: true}, Copy: linked}, do(Observe)},

		"run once, vanished": {Facts{RunOnce: true, Original: &Original{Wanted: true, Started: true, Holders: us}}, do(Abandon)},
		"run once, stopping": {Facts{RunOnce: true, Original: &Original{Wanted: true, Holders: us}, Copy: &Copy{Linked: true, Deleting: true}}, do(Conclude)},
		"run once, finished": {Facts{RunOnce: true, Original: &Original{Wanted: true, Started: true, Finished: true}}, do(Rest)},
		"run once, there":    {Facts{RunOnce: true, Original: &Original{Wanted: true, Started: true, Holders: them}}, do(Rest)},
	} {
		c.facts.Target = "east"
		if got := Decide(c.facts); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// vary calls next with each field both false and true.
func vary(fields []*bool, next func()) {
	if len(fields) == 0 {
		next()
		return
	}
	for _, *fields[0] = range []bool{false, true} {
		vary(fields[1:], next)
	}
}

// switches returns every bool of a struct, so that a new fact cannot be left out.
func switches(structure any) (fields []*bool) {
	for _, value := range reflect.ValueOf(structure).Elem().Fields() {
		if field, ok := value.Addr().Interface().(*bool); ok {
			fields = append(fields, field)
		}
	}
	return fields
}

// everyState calls check with each combination of facts that can occur.
func everyState(check func(Facts)) {
	f, o, c := Facts{Target: "east"}, &Original{}, &Copy{}
	withCopies := func() {
		f.Copy = nil
		check(f)
		f.Copy = c
		vary(switches(c), func() {
			if (!c.Linked || f.Original != nil && !c.OriginalDeleted) && (!c.Retained || f.Role == kinds.Claim) && (!c.Condemned || !c.Linked && f.Role != kinds.Claim) && (!c.Spare || f.Role == kinds.Dependency) {
				check(f)
			}
		})
	}
	for _, f.Role = range []kinds.Role{kinds.Workload, kinds.Dependency, kinds.Claim} {
		vary(switches(&f), func() {
			f.Original = nil
			withCopies()
			f.Original = o
			for _, o.Holders = range [][]string{nil, us, them, {"east", "west"}} {
				for _, o.RetainedIn = range []string{"", "east", "west"} {
					vary(switches(o), withCopies)
				}
			}
		})
	}
}

func TestPromisesHoldInEveryState(t *testing.T) {
	seen := map[Step]bool{}
	everyState(func(f Facts) {
		step, o := Decide(f), cmp.Or(f.Original, &Original{})
		action, reason := step.Action, step.Reason
		seen[step] = true
		deletes := action == DeleteCopy || action == Replace || action == Adopt
		creates, held := action == Sync && f.Copy == nil, slices.Contains(o.Holders, "east")
		check := func(promise string, broken bool) {
			if broken {
				t.Fatalf("%s: %s for %+v with %+v and %+v", promise, action, f, f.Original, f.Copy)
			}
		}
		check("absence is not an order", reason == Ordered && (!held || !f.Copy.Linked) || reason == OriginalGone && !f.Copy.OriginalDeleted && !f.Copy.Condemned)
		check("an orphan has its grace", (reason == Orphaned || action == RetainOrphan) && !f.Copy.Due)
		check("data stays", deletes && f.Role == kinds.Claim && (reason != Ordered || !o.Deleting || o.Finalizing))
		check("finalizers hold", deletes && f.Copy.Linked && o.Deleting && o.Finalizing && o.Wanted && !f.Removing)
		check("a removal waits for no finalizer", f.Removing && !f.Paused && action == Observe && !f.Copy.Deleting)
		check("no empty volume", creates && o.RetainedIn == "west")
		check("one cluster at a time", creates && f.Role != kinds.Dependency && slices.Contains(o.Holders, "west"))
		check("nothing left running", action == Release && f.Copy != nil && f.Copy.Linked && !f.Copy.Retained)
		check("nothing runs twice", creates && f.RunOnce && o.Started)
		check("what waits for its stage keeps its copy", f.Waits && !f.Removing && (action == Sync || deletes && reason != Unneeded && o.Wanted && !o.Finalizing))
		check("only a deletion condemns", action == Condemn && (!o.Deleting || !held || !f.Copy.Linked))
		check("a pause stops change", f.Paused && action != Rest && action != Observe && action != Conclude)
		check("an unschedulable cluster takes nothing new", creates && f.Unschedulable && !held && !o.Named)
		check("what runs there gets what it names", action == WaitForCapacity && o.Named)
	})
	if len(seen) != 21 {
		t.Errorf("only these actions were reached: %v", seen)
	}
}
