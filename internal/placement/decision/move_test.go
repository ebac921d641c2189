package decision

import (
	"strings"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

// moveAt is one from east to west that has been in a phase for some time.
func moveAt(phase marks.Phase, age time.Duration) marks.Moves {
	return marks.Moves{{From: "east", To: "west", Phase: phase, Since: now.Add(-age), Resources: someDeployments}}
}

func TestAMoveByLabel(t *testing.T) {
	const whole = "east Asked>west, west Accepted>west, east Started>west, east stops"
	started, letGoLongAgo := moveAt(marks.Started, time.Minute), moveAt(marks.Started, time.Hour)
	letGoLongAgo[0].LetGo = now.Add(-ArrivalTime)
	for name, c := range map[string]struct {
		fleet string
		// unit is labelled for west, and held by east, unless it says otherwise.
		unit   Unit
		silent string
		want   string
	}{
		"is asked, accepted and started": {"east, west", Unit{}, "", whole},
		"from a narrow agent":            {"east narrow, west", Unit{}, "", whole},
		"to a narrow agent":              {"east, west narrow", Unit{}, "", whole},
		"to an earlier agent":            {"east, west earlier", Unit{}, "west", "east Started>west, east stops"},

		"is not asked of a missing cluster": {"east, north", Unit{}, "", "east pins NoCluster"},
		"nor of a dead one":                 {"east, west dead", Unit{}, "", "east pins NoCluster"},
		"nor of one that lacks a kind":      {"east, west bare", Unit{}, "", "east pins NoCluster"},
		"nor with data here":                {"east, west", Unit{Data: dataIn("east")}, "", "east pins Data"},
		"also by a narrow agent":            {"east narrow, west", Unit{Data: dataIn("east")}, "", "east pins Data"},
		"nor during a Job":                  {"east, west", Unit{Running: "once"}, "", "east pins Running"},
		"nor with a kind out of sight":      {"east, west", Unit{Unseen: deployments}, "", "east pins NotSyncing"},
		"nor in a pause":                    {"east paused, west", Unit{}, "", ""},
		"data there is no obstacle":         {"east, west", Unit{Data: dataIn("west")}, "", whole},

		"waits for an agent that has just died": {"east, west", Unit{}, "west", "east Asked>west"},
		"and then says so":                      {"east, west", Unit{Moves: moveAt(marks.Asked, answerTime)}, "west", "east pins NotAccepted"},
		"is refused to a narrow agent":          {"east narrow, west bare", Unit{Moves: moveAt(marks.Asked, answerTime)}, "", "west Asked>west does not sync deployments.apps, east pins NotAccepted"},
		"is asked anew when a kind has gone":    {"east narrow, west bare", Unit{Moves: moveAt(marks.Asked, answerTime), Resources: []string{"secrets"}}, "", whole},
		"does not trust an old acceptance":      {"east, west", Unit{Moves: moveAt(marks.Accepted, acceptanceLife)}, "west", "east Asked>west"},
		"nor one for other kinds":               {"east, west", Unit{Moves: moveAt(marks.Accepted, 0), Resources: []string{"secrets"}}, "west", "east Asked>west"},
		"is withdrawn for a new pin":            {"east, west", Unit{Moves: moveAt(marks.Accepted, 0), Running: "once"}, "", "east forgets the move, east pins Running"},
		"and for the old label":                 {"east, west", Unit{Moves: started, Label: marks.On("east")}, "", "east forgets the move"},
		"is asked anew for a third cluster":     {"east, north, west", Unit{Moves: started, Label: marks.On("north")}, "north", "east Asked>north"},

		"goes on after a restart":              {"east, west", Unit{Moves: started}, "", "east stops"},
		"and after a cordon":                   {"east, west unschedulable", Unit{Moves: started}, "", "east stops"},
		"turns back for a late claim":          {"east, west", Unit{Moves: started, Data: dataIn("east")}, "", "east forgets the move, east pins Data"},
		"and when nobody can take it":          {"east, west dead", Unit{Moves: started}, "", "east forgets the move, east pins NoCluster"},
		"is told when it cannot go on":         {"east dead, west", Unit{Moves: started}, "", "west warns MoveUnfinished"},
		"goes on while the new agent restarts": {"east, west stopped", Unit{Moves: started}, "", "east stops"},
		"lasts until the unit is there":        {"east, west", Unit{Moves: moveAt(marks.Started, time.Hour), Holders: []string{}}, "", "east has let go"},
		"also without its first agent":         {"east dead, west", Unit{Moves: started, Holders: []string{}}, "", ""},
		"but not for ever":                     {"east, west", Unit{Moves: letGoLongAgo, Holders: []string{}}, "", "east forgets the move"},
		"ends":                                 {"east, west", Unit{Moves: started, Holders: west, Arrived: true}, "", "east forgets the move"},
		"ends without its first cluster":       {"west", Unit{Moves: started, Holders: west}, "", "west forgets the move"},

		"needs no answer after a failover": {"east, west", Unit{Placed: "west;lost=east", Holders: both}, "west", "east stops"},
		"leaves no choice behind":          {"east, west", Unit{Placed: "east,west", Holders: west}, "", "east writes no choice"},
		"is not ordered by a lost label":   {"east, west", Unit{Label: marks.Label{Set: true, Choice: "west"}}, "", "west warns LabelRemoved"},
		"is not made by a drain":           {"east draining, west", Unit{Label: marks.On("east")}, "", "east pins Target"},
	} {
		if c.unit.Holders == nil {
			c.unit.Holders = east
		}
		if c.unit.Resources == nil {
			c.unit.Resources = someDeployments
		}
		c.unit.Label = c.unit.Label.Or(marks.On("west"))
		w := world{fleet: fleetOf(c.fleet), unit: c.unit, now: now}
		if got := w.play(c.silent); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestNothingMovesWhileTheFleetCannotBeRead(t *testing.T) {
	for name, w := range map[string]world{
		"by label":   {fleet: fleetOf("east, west"), unit: Unit{Label: marks.On("west")}},
		"in a drain": {fleet: fleetOf("east draining, west"), unit: Unit{Label: chosen("east")}, policy: one},
	} {
		for _, fleet := range []Fleet{nil, w.fleet} {
			w.unit.Holders = east
			f := w.facts("east")
			f.Fleet, f.Unreadable, f.Granted = fleet, "forbidden", NeedsTurn
			if d := Decide(f); d.Annotations != nil || d.Verdict.Release || d.Warning.Reason != api.ReasonMoveBlocked || !strings.Contains(d.Warning.Message, "forbidden") {
				t.Errorf("%s: got %+v", name, d)
			}
		}
	}
}
