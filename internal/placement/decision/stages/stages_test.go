package stages

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

// These are defaults: -rapid.seed and -rapid.checks still explore further.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

const (
	soak               = time.Minute
	old, edit Revision = "deployments.apps=1", "deployments.apps=2"
)

var (
	start = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	// names are in the order of their stages.
	names = []string{"west", "north", "east"}
)

// factsIn are a cluster's, in a fleet of which each cluster is a stage, and has finished rolling out the old revision.
func factsIn(self string) Facts {
	f := Facts{Chosen: marks.ParsePlaced(strings.Join(names, ",")), Revision: old}
	var spec api.PlacementSpec
	for _, name := range names[:2] {
		spec.Rollout.Stages = append(spec.Rollout.Stages, api.Stage{Selector: metav1.LabelSelector{MatchLabels: map[string]string{"name": name}}, Soak: metav1.Duration{Duration: soak}})
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		f.Fleet = append(f.Fleet, &decision.Cluster{
			Name: name, Labels: map[string]string{"name": name}, Protocol: api.Protocol, Alive: true, Ready: true, Syncs: []string{"deployments.apps"},
		})
	}
	f.Policy, f.Self, f.Stored = decision.NewPolicy(spec), f.Fleet.Get(self), f.done()
	f.Revision = edit
	return f
}

func TestLead(t *testing.T) {
	passed, failed := Report{edit, api.OutcomePassed, ""}, Report{edit, api.OutcomeFailed, "it has failed"}
	dies := func(f *Facts) { f.Fleet.Get("west").Alive, f.Fleet.Get("west").Stale = false, true }
	halted := marks.Rollout{Revision: string(edit), Stage: 1, Stages: 3, Halted: true, Message: "before", Passed: []string{old.short()}}
	chosenMidway := func(choice string) func(*Facts) {
		return func(f *Facts) {
			dies(f)
			f.Stored, f.Chosen = marks.Rollout{Revision: string(edit), Stage: 1, Stages: 3}, marks.ParsePlaced(choice)
		}
	}
	for name, c := range map[string]struct {
		change      func(*Facts)
		west, north Report
		want        string
	}{
		"waits for a report":          {want: "at stage 1 of 3: west has yet to report"},
		"of this revision":            {west: Report{old, api.OutcomePassed, ""}, want: "at stage 1 of 3: west has yet to report"},
		"says why":                    {west: Report{edit, api.OutcomePending, "it soaks"}, want: "at stage 1 of 3: in west, it soaks"},
		"opens the next":              {west: passed, want: "at stage 2 of 3: north has yet to report"},
		"and the last":                {west: passed, north: passed, want: "done"},
		"halts":                       {west: passed, north: failed, want: "halted at stage 2 of 3: in north, it has failed"},
		"passes over a dead cluster":  {change: dies, want: "at stage 2 of 3: north has yet to report"},
		"but not over its failure":    {change: dies, west: failed, want: "halted at stage 1 of 3: in west, it has failed"},
		"nor over a restart":          {change: func(f *Facts) { f.Fleet.Get("west").Alive = false }, want: "at stage 1 of 3: west has yet to report"},
		"nor over a pause":            {change: func(f *Facts) { f.Fleet.Get("west").Paused = true }, want: "at stage 1 of 3: west is paused"},
		"stays halted":                {change: func(f *Facts) { f.Stored = halted }, west: passed, want: "halted at stage 1 of 3: before"},
		"also without that cluster":   {change: func(f *Facts) { f.Stored, f.Chosen = halted, marks.ParsePlaced("east") }, want: "halted at stage 1 of 3: before"},
		"halts if a stage is drained": {change: chosenMidway("east"), want: "halted at stage 1 of 3: its last cluster has left that stage before the edit had passed there"},
		"but not if it fails over":    {change: chosenMidway("east;lost=west"), want: "done"},
		"until an undo":               {change: func(f *Facts) { f.Stored, f.Revision = halted, old }, want: "done"},
		"a cluster may sync less":     {change: func(f *Facts) { f.Revision += ",services=1" }, west: passed, want: "at stage 2 of 3: north has yet to report"},
		"but that must be known":      {change: func(f *Facts) { f.Revision += ",services=1"; f.Fleet.Get("west").Starting = true }, west: passed, want: "at stage 1 of 3: west has yet to report"},
	} {
		f := factsIn("east")
		if c.change != nil {
			c.change(&f)
		}
		next := f.Lead(func(cluster string) Report { return map[string]Report{"west": c.west, "north": c.north}[cluster] })
		got := next.Explain()
		if next.Done {
			got = "done"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		for _, cluster := range names {
			if f.Self, f.Stored = f.Fleet.Get(cluster), next; f.WaitsForSelf() != strings.Contains(next.Message, cluster) {
				t.Errorf("%s: %s is wrong about whether %q is about it", name, cluster, next.Message)
			}
		}
	}
}

func TestOpenAsTheChoiceChanges(t *testing.T) {
	trying, done := marks.Rollout{Revision: string(edit), Stage: 1, Stages: 3}, marks.Rollout{Revision: string(edit), Done: true}
	for name, c := range map[string]struct {
		self, choice string
		stored       marks.Rollout
		want         bool
	}{
		"the only cluster":             {"east", "east", marks.Rollout{}, true},
		"before a choice":              {"east", "", marks.Rollout{}, false},
		"the first stage has left":     {"east", "east", trying, false},
		"a later stage that leaves":    {"east", "west", done, false},
		"an earlier stage that leaves": {"west", "east", trying, true},
	} {
		f := factsIn(c.self)
		if f.Chosen, f.Stored = marks.ParsePlaced(c.choice), c.stored; f.Open() != c.want || f.AlwaysOpen() != c.want {
			t.Errorf("%s: Open is %t and AlwaysOpen %t, want %t", name, f.Open(), f.AlwaysOpen(), c.want)
		}
	}
}

func TestJudge(t *testing.T) {
	unready, passed := Trouble{What: "web is unready"}, Report{edit, api.OutcomePassed, ""}
	for name, c := range map[string]struct {
		have    Report
		trouble []Trouble
		lasted  time.Duration
		want    string
	}{
		"soaks":                      {lasted: soak - time.Second, want: api.OutcomePending},
		"passes":                     {lasted: soak, want: api.OutcomePassed},
		"needs no soak twice":        {have: passed, want: api.OutcomePassed},
		"unless it falls ill":        {have: passed, trouble: []Trouble{unready}, want: api.OutcomePending},
		"fails without progress":     {trouble: []Trouble{unready}, lasted: StallTime, want: api.OutcomeFailed},
		"or by its own deadline":     {trouble: []Trouble{{What: "slow", Deadline: time.Hour}}, lasted: StallTime, want: api.OutcomePending},
		"fails when it is refused":   {trouble: []Trouble{{What: "no", Refused: true}}, want: api.OutcomeFailed},
		"or its controller gives up": {trouble: []Trouble{{What: "no", Failed: true, FailedAt: start.Add(time.Second)}}, want: api.OutcomeFailed},
		"an earlier failure may end": {trouble: []Trouble{{What: "no", Failed: true, FailedAt: start.Add(-time.Hour)}}, want: api.OutcomePending},
		"but must do so soon":        {trouble: []Trouble{{What: "no", Failed: true}}, lasted: recoveryTime, want: api.OutcomeFailed},
		"a failure is final":         {have: Report{edit, api.OutcomeFailed, ""}, lasted: soak, want: api.OutcomeFailed},
		"for its revision":           {have: Report{old, api.OutcomeFailed, ""}, lasted: soak, want: api.OutcomePassed},
	} {
		var w Watch
		f := factsIn("west")
		w.See(edit, start)
		f.Judge(c.have, c.trouble, &w, start)
		if got, after := f.Judge(c.have, c.trouble, &w, start.Add(c.lasted)); got.Outcome != c.want || (after > 0) != (c.want == api.OutcomePending) {
			t.Errorf("%s: got %+v after %s, want %s", name, got, after, c.want)
		}
	}
}

// Edits come at any time, agents act in any order and lose their memory, and each revision may fail in one cluster.
func TestNoClusterGetsWhatAnEarlierOneHasNotSoaked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		revisions := []Revision{old, edit, "deployments.apps=3"}
		failsIn := map[Revision]string{edit: rapid.SampledFrom(append([]string{""}, names...)).Draw(t, "failure")}
		now, upstream, stored := start, old, factsIn("east").Stored
		running, reports, watches := map[string]Revision{}, map[string]Report{}, map[string]*Watch{}
		since, soaked := map[string]time.Time{}, map[string][]Revision{}
		for _, name := range names {
			running[name], watches[name], soaked[name] = old, &Watch{}, []Revision{old}
		}
		act := func(name string) {
			f := factsIn(name)
			f.Stored, f.Revision = stored, upstream
			if f.Open() && running[name] != upstream {
				for _, earlier := range names[:slices.Index(names, name)] {
					if !slices.Contains(soaked[earlier], upstream) {
						t.Fatalf("%s gets %s, which has not soaked in %s", name, upstream, earlier)
					}
				}
				running[name], since[name] = upstream, now
			}
			if failsIn[running[name]] != name && now.Sub(since[name]) >= soak {
				soaked[name] = append(soaked[name], running[name])
			}
			var troubles []Trouble
			if failsIn[upstream] == name {
				troubles = []Trouble{{What: "it is refused", Refused: true}}
			}
			if f.Judges() {
				watches[name].See(upstream, now)
				reports[name], _ = f.Judge(reports[name], troubles, watches[name], now)
			} else {
				*watches[name], reports[name] = Watch{}, f.Idle(reports[name])
			}
			if f.Leads() {
				stored = f.Lead(func(cluster string) Report { return reports[cluster] })
			}
		}
		for range 80 {
			switch name := rapid.SampledFrom(names).Draw(t, "cluster"); rapid.IntRange(0, 11).Draw(t, "step") {
			case 0:
				upstream = rapid.SampledFrom(revisions).Draw(t, "edit")
			case 1:
				*watches[name] = Watch{}
			case 2, 3, 4:
				now = now.Add(soak / 2)
			default:
				act(name)
			}
		}
		for range 8 {
			for _, name := range names {
				act(name)
			}
			now = now.Add(soak)
		}
		if fails := failsIn[upstream] == "west" || failsIn[upstream] == "north"; stored.Halted != fails || (running["east"] == upstream) == fails {
			t.Fatalf("%s ends with %v and %s", upstream, running, stored)
		}
	})
}
