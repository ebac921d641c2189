package decision

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

const web = deployments + "/web"

// readyIn returns, by cluster, the parts of a unit that is one Deployment of two replicas. A count below zero stands for a failure.
func readyIn(counts map[string]int64) map[string][]Part {
	parts := map[string][]Part{}
	for _, name := range []string{"east", "north", "south", "west"} {
		ready, present := counts[name]
		parts[name] = []Part{{Name: web, Present: present, Ready: max(ready, 0), Wanted: 2, Scales: true, Failed: ready < 0, State: "is not ready"}}
	}
	return parts
}

func onTrial(overlap bool, age time.Duration) marks.Moves {
	moves := moveAt(marks.Started, age)
	moves[0].Baseline, moves[0].Overlap, moves[0].Joined = map[string]int64{origin.Digest(web): 2}, overlap, true
	return moves
}

func TestAMoveOfWhatIsReady(t *testing.T) {
	type counts = map[string]int64
	const (
		asks     = "east Asked>west, west Accepted>west, "
		overlaps = asks + "east Started>west overlapping and writes west"
		stops    = asks + "east Started>west and writes west, east stops"
		goesBack = "west forgets the move and writes east and returns, east pins MoveFailed"
	)
	never, fenced := policyOf(api.ModeOne, 0), policyOf(api.ModeOne, failoverAfter)
	never.Overlap, fenced.Fence = api.OverlapNever, true
	drained := Unit{Label: chosen("east"), Holders: east, Overlaps: true}
	moving := func(overlap bool, age time.Duration, holders []string) Unit {
		u := Unit{Label: chosen("west"), Holders: holders, Overlaps: overlap, Moves: onTrial(overlap, age)}
		if !u.HeldBy("east") {
			u.Moves[0].LetGo = now.Add(-age)
		}
		return u
	}
	withData, byTarget := moving(false, ReadyTime, west), moving(false, ReadyTime, west)
	keepingReplicas := moving(true, ReadyTime, both)
	keepingReplicas.Label, keepingReplicas.Moves[0].Phase = chosen("west=2"), marks.Ready
	withData.Data, byTarget.Label = dataIn("west"), marks.On("west")
	for name, c := range map[string]struct {
		fleet  string
		policy *Policy
		unit   Unit
		ready  counts
		want   string
	}{
		"overlaps":                     {"east draining, west", one, drained, counts{"east": 2}, overlaps},
		"not if the Placement forbids": {"east draining, west", never, drained, counts{"east": 2}, stops},
		"nor with a fence":             {"east draining, west", fenced, drained, counts{"east": 2}, stops},
		"nor if nothing is ready":      {"east draining, west", one, drained, counts{"east": 0}, stops},
		"nor against its strategy":     {"east draining, west", one, Unit{Label: chosen("east"), Holders: east}, counts{"east": 2}, stops},
		"nor by the target label": {
			"east, west", nil, Unit{Label: marks.On("west"), Holders: east, Overlaps: true}, counts{"east": 2}, asks + "east Started>west, east stops",
		},
		"nor towards an earlier agent": {"east draining, west earlier", one, drained, counts{"east": 2}, "east Started>west and writes west, east stops"},

		"waits until it is as ready":   {"east draining, west", one, moving(true, time.Minute, both), counts{"east": 2, "west": 1}, ""},
		"and then stops":               {"east draining, west", one, moving(true, time.Minute, both), counts{"east": 2, "west": 2}, "west Ready>west overlapping, east Ready>west, east stops"},
		"stops when that is forbidden": {"east draining, west", never, moving(true, time.Minute, both), counts{"east": 2, "west": 1}, "east Started>west, east stops"},
		"outlasts its Placement":       {"east draining, west", nil, moving(true, time.Minute, both), counts{"east": 2, "west": 1}, ""},
		"tells of replicas that stay":  {"east draining, west", split, keepingReplicas, counts{"east": 1, "west": 1}, "east pins NoCluster"},
		"and the new cluster's agent":  {"east draining, west dead", one, moving(true, time.Minute, both), counts{"east": 2}, "east pins NoCluster"},

		"goes back in the end":          {"east draining, west", one, moving(true, ReadyTime, both), counts{"east": 2, "west": 1}, strings.Replace(goesBack, ", east pins", ", west Asked>east, east Accepted>east, west Started>east, east pins", 1) + ", west stops"},
		"at once if it has failed":      {"east draining, west", one, moving(false, 0, nil), counts{"west": -1}, goesBack},
		"if nobody took it":             {"east draining, west dead", one, moving(false, ReadyTime, nil), counts{}, "east" + goesBack[4:]},
		"not while the old Pods stop":   {"east draining, west", one, moving(false, ReadyTime, east), counts{}, "east stops"},
		"nor once it has bound a claim": {"east draining, west", one, withData, counts{"west": 1}, "west warns MoveUnfinished"},
		"nor to a dead cluster":         {"east dead, west", one, moving(false, ReadyTime, west), counts{"west": 1}, "west warns MoveUnfinished"},
		"goes back against a target": {
			"east, west", nil, byTarget, counts{"west": -1},
			"west forgets the move and returns, west Asked>east, east Accepted>east, west Started>east, east pins MoveFailed, west stops",
		},
		"is forgotten when the drain ends": {
			"east, west", one, Unit{Label: chosen("east"), Holders: east, Returns: marks.Returns{{From: "west", To: "east"}}}, counts{"east": 2}, "east forgets the return",
		},
	} {
		c.unit.Resources = someDeployments
		w := world{fleet: fleetOf(c.fleet), policy: c.policy, unit: c.unit, now: now, parts: readyIn(c.ready)}
		if got := w.play(); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestTheNextClusterIsAskedAfterARefusal(t *testing.T) {
	for name, c := range map[string]struct {
		refused string
		age     time.Duration
		want    string
	}{
		"at once":                   {"west", 0, "north"},
		"the last stays asked":      {"north", roundTime - time.Second, "north"},
		"until it all begins again": {"north", roundTime, "west"},
	} {
		moves := moveAt(marks.Asked, c.age)
		moves[0].To, moves[0].Refusal = c.refused, "could not start it"
		w := world{fleet: fleetOf("east draining, north, west"), policy: one, now: now, unit: Unit{Label: chosen("east"), Holders: east, Resources: someDeployments, Moves: moves}}
		if w.write(w.decide("east")); w.unit.Moves.From("east").To != c.want {
			t.Errorf("%s: the moves are %s", name, w.unit.Moves)
		}
	}
}

func TestWhoRunsAndSpeaksInAnOverlap(t *testing.T) {
	for name, c := range map[string]struct {
		self            string
		surges          bool
		speaker, rivals string
	}{
		"the old cluster stays, and speaks": {"east", true, "", ""},
		"the new one need not wait":         {"west", true, "east", ""},
		"but for what does not surge":       {"west", false, "", "east"},
	} {
		o := Object{Self: c.self, Fleet: fleetOf("east, west"), Resource: deployments, Label: chosen("west"), Holders: both, Moves: onTrial(true, 0), Overlaps: c.surges, Policy: one}
		at, known := Locate(o)
		var speaker string
		if at.Speaker != nil {
			speaker = at.Speaker.Name
		}
		rivals := slices.DeleteFunc(at.Rivals(o.Kind, slices.Clone(both)), func(name string) bool { return name == c.self })
		if !known || !at.Label.Includes(c.self) || speaker != c.speaker || strings.Join(rivals, ",") != c.rivals {
			t.Errorf("%s: got %+v with the rivals %v", name, at, rivals)
		}
	}
}

// The Pods of the cluster that is being left stay ready, and those of the others do as they like.
func TestAnOverlapEndsOnlyWhenAnotherClusterIsAsReady(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{now: now, policy: policyOf(api.ModeOne, 0), fleet: fleetOf("east draining, north, west")}
		w.unit = Unit{Label: chosen("east"), Holders: east, Resources: someDeployments, Overlaps: rapid.Bool().Draw(t, "surges")}
		counts, wasReady := map[string]int64{"east": 2}, false
		for range 30 {
			if rapid.Bool().Draw(t, "time passes") {
				w.now = w.now.Add(rapid.SampledFrom([]time.Duration{time.Second, ReadyTime / 2}).Draw(t, "time"))
			}
			agent := rapid.SampledFrom(w.agents()).Draw(t, "agent")
			if agent != "east" && w.unit.Label.Includes(agent) && w.unit.Moves.From("east").Overlap {
				counts[agent], w.unit.Holders = rapid.Int64Range(-1, 2).Draw(t, "ready"), []string{"east", agent}
				wasReady = wasReady || counts[agent] == 2
			}
			w.parts = readyIn(counts)
			d := w.decide(agent)
			if w.write(d); !w.unit.Overlaps && w.unit.Moves.From("east").Overlap {
				t.Fatalf("what must not overlap has %s", w.unit.Moves)
			}
			at, known := Locate(Object{
				Self: "east", Fleet: w.fleet, Resource: deployments, Label: w.unit.Label, Holders: w.unit.Holders, Running: true, Moves: w.unit.Moves,
				Overlaps: w.unit.Overlaps, Policy: w.policy, Verdict: new(w.decide("east").Verdict),
			})
			if known && !at.Label.Includes("east") {
				if w.unit.Overlaps && !wasReady {
					t.Fatalf("east stops with %v ready, at %q with %s", counts, w.unit.Label.Choice, w.unit.Moves)
				}
				return
			}
		}
	})
}
