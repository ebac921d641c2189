package decision

import (
	"strings"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

var (
	one, each, split = policyOf(api.ModeOne, 0), policyOf(api.ModeEach, 0), policyOf(api.ModeSplit, 0)
	failover         = policyOf(api.ModeOne, failoverAfter)
	someDeployments  = []string{deployments}
)

// handsOver is how a cluster leaves a choice under which it holds something.
func handsOver(from, to, placed string) string {
	return from + " Asked>" + to + ", " + to + " Accepted>" + to + ", " + from + " Started>" + to + " and writes " + placed + ", " + from + " stops"
}

func TestChoose(t *testing.T) {
	spec := split.PlacementSpec
	spec.Rollout.Stages = []api.Stage{{}}
	stagedSplit := NewPolicy(spec)
	for name, c := range map[string]struct {
		policy        *Policy
		fleet, before string
		unit          Unit
		want          string
	}{
		"the first rank":           {one, "north, west, east", "", Unit{}, "east writes east"},
		"the first that qualifies": {one, "east unschedulable, north, west", "", Unit{}, "west writes west"},
		"one that syncs the kinds": {one, "east bare, west", "", Unit{Resources: someDeployments}, "west writes west"},
		"where it runs already":    {one, "east, west", "", Unit{Holders: west}, "west writes west"},
		"not a narrow agent":       {one, "east narrow, west", "", Unit{}, "west writes west"},
		"to its data":              {one, "east, west", "", Unit{Anchor: "west"}, "west writes west"},
		"its data leads in Each":   {each, "east, west", "", Unit{Anchor: "west"}, "west writes west,east"},
		"not for what has run":     {one, "east, west", "", Unit{RunOnce: true, Started: true}, ""},

		"no share during a rollout": {stagedSplit, "east, west", "east=3", Unit{Holders: east, RollingOut: true}, ""},
		"but after it":              {stagedSplit, "east, west", "east=3", Unit{Holders: east}, "west writes east=3,west=2"},

		"kept from a better cluster": {one, "east, west", "west", Unit{Holders: west}, ""},
		"kept while unschedulable":   {one, "east unschedulable, west", "east", Unit{Holders: east}, ""},
		"kept while paused":          {one, "east paused, west", "east", Unit{Holders: east}, ""},
		"kept without failoverAfter": {one, "east lost, west", "east", Unit{Holders: east}, ""},
		"kept by a deleted holder":   {one, "west", "east", Unit{Holders: east}, ""},
		"deleted, and has let go":    {one, "west", "east", Unit{}, "west writes west"},
		"kept without its Placement": {nil, "east draining, west", "east=3,west=2", Unit{Holders: both}, "east pins NoCluster"},

		"put back after a replace":    {one, "east, west", "", Unit{Erased: marks.ParsePlaced("west")}, "east writes west"},
		"with its shares":             {split, "east, west", "", Unit{Erased: marks.ParsePlaced("west=2,east=3")}, "east writes west=2,east=3"},
		"but never several under One": {one, "east, west", "", Unit{Holders: west, Erased: marks.ParsePlaced("east,west")}, "west writes west"},

		"chosen anew for its first objects": {one, "east claimsonly, west", "east", Unit{Resources: someDeployments}, "west writes west"},
		"not once something runs":           {one, "east claimsonly, west", "east", Unit{Resources: someDeployments, Holders: east}, "west warns NotPlaced"},
		"not by one that sees less":         {one, "east jobsonly, west", "east", Unit{Resources: someDeployments}, "west warns NotPlaced"},
		"not while the agent starts":        {one, "east starting, west", "east", Unit{Resources: someDeployments}, ""},

		"a drain":                        {one, "east draining, north, west", "east", Unit{Holders: east}, handsOver("east", "west", "west")},
		"a drain of an empty unit":       {one, "east draining, west", "east", Unit{}, "east writes west"},
		"a drain to an earlier agent":    {one, "east draining, west earlier", "east", Unit{Holders: east}, "east Started>west and writes west, east stops"},
		"a drain with data":              {one, "east draining, west", "east", Unit{Holders: east, Data: dataIn("east")}, "east pins Data"},
		"a drain that is blind":          {one, "east draining, west", "east", Unit{Holders: east, Unseen: deployments}, "east pins NotSyncing"},
		"a drain with a Job":             {one, "east draining, west", "east", Unit{Holders: east, Running: "once"}, "east pins Running"},
		"a drain to nowhere":             {one, "east draining, west dead", "east", Unit{Holders: east}, "east pins NoCluster"},
		"a drain of a narrow agent":      {one, "east draining narrow, west", "east", Unit{Holders: east}, "east pins Target"},
		"a removal waits for no one":     {one, "east removing, west", "east", Unit{Holders: east, Data: dataIn("east"), Running: "once"}, "east writes west"},
		"no longer matches":              {one, "east foreign, west", "east", Unit{Holders: east}, handsOver("east", "west", "west")},
		"nor does any other":             {one, "east foreign, west foreign", "east", Unit{Holders: east}, "east pins NoCluster"},
		"no match, but data":             {one, "east foreign, west", "east", Unit{Holders: east, Data: dataIn("east")}, "east pins Data"},
		"never to a member that is dead": {one, "east draining, north dead, west", "east,north", Unit{Holders: east}, "east pins NoCluster"},

		"Each":                     {each, "east, north paused, south, west", "", Unit{}, "east writes east,west"},
		"Each gains a cluster":     {each, "east, west", "west", Unit{Holders: west}, "east writes west,east"},
		"Each loses one":           {each, "east, west draining", "east,west", Unit{Holders: both}, handsOver("west", "east", "east")},
		"Each of what runs once":   {each, "east, west", "", Unit{RunOnce: true}, "east writes east"},
		"Split":                    {split, "east, north, west", "", Unit{}, "east writes east=3,west=2,north=1"},
		"Split with new weights":   {split, "east, west", "east=1,west=1", Unit{}, "east writes east=3,west=2"},
		"Split keeps a dead share": {split, "east dead, west", "east=3,west=2", Unit{}, ""},
		"Split to Each":            {each, "east dead, west", "east=3,west=2", Unit{}, "west writes east,west"},
		"Split to One":             {one, "east, west", "east=3,west=2", Unit{Holders: both}, handsOver("west", "east", "east")},
		"Split on its way to One":  {one, "east, north dead, west", "east=3,west=2,north=1", Unit{}, "west writes east=3,north=1"},
		"Each to a living One":     {one, "east dead, north, west", "east,west", Unit{Holders: both}, ""},
		"Each to One, by its data": {one, "east, west", "east,west", Unit{Data: dataIn("west")}, "east writes west"},

		"a failover":                 {failover, "east lost, north, west", "east", Unit{Holders: east}, "west writes west;lost=east"},
		"not before its time":        {failover, "east dead, west", "east", Unit{Holders: east}, ""},
		"by one that sees data":      {failover, "east lost, north, west claimless", "east", Unit{Holders: east}, "north writes west;lost=east"},
		"of a Job that it never had": {failover, "east lost, west", "east", Unit{RunOnce: true}, "west writes west"},
		"from a paused cluster":      {failover, "east paused lost, west", "east", Unit{Holders: east}, "west writes west;lost=east"},
		"with half dead":             {policyOf(api.ModeOne, failoverAfter), "east lost, west", "east", Unit{Holders: east}, "west writes west;lost=east"},
		"with strangers dead":        {failover, "central lost, east lost, south dead, west", "east", Unit{Holders: east}, "west writes west;lost=east"},
		"of a share":                 {policyOf(api.ModeSplit, failoverAfter), "east lost, west", "east=3,west=2", Unit{Holders: both}, "west writes west=2;lost=east"},
		"the lost one stops at once": {each, "east, west", "west;lost=east", Unit{Holders: both, Data: dataIn("east")}, "east stops"},
		"back after that":            {each, "east, west", "west;lost=east", Unit{Holders: west}, "east writes west,east"},
		"no failback":                {failover, "east, west", "west;lost=east", Unit{Holders: west}, "west writes west"},
	} {
		c.unit.Label = chosen(c.before)
		w := world{policy: c.policy, fleet: fleetOf(c.fleet), unit: c.unit, now: now}
		if got := w.play(); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestWarningsSayWhyNothingHappens(t *testing.T) {
	fenced := policyOf(api.ModeOne, failoverAfter)
	fenced.Fence = true
	for name, c := range map[string]struct {
		policy        *Policy
		fleet, before string
		unit          Unit
		want          string
	}{
		"no Placement":         {nil, "west", "", Unit{}, "NotPlaced: it waits, since there is no Placement eu"},
		"none qualifies":       {one, "south dead, west draining", "", Unit{}, "south does not match; west is draining"},
		"its data is cordoned": {one, "east dead, west", "", Unit{Anchor: "east"}, "data in east, and east has no running agent"},
		"its data is gone":     {one, "west", "", Unit{Anchor: "east"}, "data in east, and that has no SyncTarget"},

		"no failover with data":    {failover, "east lost, west", "east", Unit{Holders: east, Data: dataIn("east")}, "its data is there, in the claim db"},
		"nor blind to data":        {failover, "east lost, west claimless", "east", Unit{Holders: east}, "by which its data would show"},
		"nor of a Job that it has": {failover, "east lost, west", "east", Unit{Holders: east, RunOnce: true}, "is not run twice"},
		"nor to nowhere":           {failover, "east lost, west unschedulable", "east", Unit{Holders: east}, "west is unschedulable"},
		"nor with most dead":       {failover, "east lost, north dead, west", "east", Unit{Holders: east}, "2 of the Placement's 3 clusters look dead"},
		"nor if it has not fenced": {fenced, "east paused lost, west", "east", Unit{Holders: east}, "FailoverBlocked: it does not fail over from the cluster east"},
	} {
		c.unit.Label = chosen(c.before)
		w := world{policy: c.policy, fleet: fleetOf(c.fleet), unit: c.unit, now: now}
		if d := w.decide("west"); d.Annotations != nil || !strings.Contains(d.Warning.Reason+": "+d.Warning.Message, c.want) {
			t.Errorf("%s: got %+v, want only a Warning with %q", name, d, c.want)
		}
	}
}

func TestWhoTakesAJob(t *testing.T) {
	for name, c := range map[string]struct {
		fleet    string
		unit     Unit
		hasRoom  bool
		deferred time.Duration
		want     bool
	}{
		"any cluster with room":             {"east, west", Unit{}, true, 0, true},
		"none without":                      {"east, west", Unit{}, false, time.Hour, false},
		"a preferred one has a head start":  {"east, west", Unit{Roomy: east}, true, time.Second, false},
		"which ends":                        {"east, west", Unit{Roomy: east}, true, headStart, true},
		"a later one has none":              {"north, west", Unit{Roomy: []string{"north"}}, true, 0, true},
		"the users of a claim agree":        {"east, west", Unit{NamesClaims: true}, true, time.Hour, false},
		"one that grows needs no room":      {"east, west growing", Unit{}, false, headStart, true},
		"but lets those with room go first": {"east, west growing", Unit{}, false, time.Second, false},
		"only the first that grows":         {"east growing, west growing", Unit{}, false, time.Hour, false},
	} {
		c.unit.Label, c.unit.RunOnce = chosen(""), true
		w := world{policy: one, fleet: fleetOf(c.fleet), unit: c.unit, now: now}
		f := w.facts("west")
		f.DeferringSince = now.Add(-c.deferred)
		if c.hasRoom {
			f.Granted = Decide(f).Needs
		}
		if got := Decide(f).Annotations[api.AnnotationPlaced] == "west"; got != c.want {
			t.Errorf("%s: west takes it: %t", name, got)
		}
	}
}

func TestADrainWaitsForItsTurn(t *testing.T) {
	w := world{policy: one, fleet: fleetOf("east draining, west"), unit: Unit{Label: chosen("east"), Holders: east}, now: now}
	if d := Decide(w.facts("east")); d.Needs != NeedsTurn || d.Annotations != nil || d.Verdict != (Verdict{}) {
		t.Errorf("got %+v, want it only to ask for a turn", d)
	}
}
