package placement

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kcp-syncer/syncer/internal/api"
)

// agents returns the clusters whose agents choose.
func agents(f Fleet) (names []string) {
	for _, c := range f {
		if c.Alive && c.TakesPart && !c.Paused {
			names = append(names, c.Name)
		}
	}
	return names
}

func TestChoose(t *testing.T) {
	one, each, split := policyOf(api.ModeOne, 0), policyOf(api.ModeEach, 0), policyOf(api.ModeSplit, 0)
	failover := policyOf(api.ModeOne, failoverAfter)
	east, west, both := []string{"east"}, []string{"west"}, []string{"east", "west"}
	for name, c := range map[string]struct {
		policy        *Policy
		fleet, before string
		unit          Unit
		// want has all that the agents write or are pinned by.
		want string
	}{
		"the first rank":           {one, "north, west, east", "", Unit{}, "east writes east"},
		"the first that qualifies": {one, "east unschedulable, north, west", "", Unit{}, "west writes west"},
		"one that syncs the kinds": {one, "east bare, west", "", Unit{Resources: []string{deployments}}, "west writes west"},
		"where it runs already":    {one, "east, west", "", Unit{Holders: west}, "west writes west"},

		"kept from a better cluster": {one, "east, west", "west", Unit{Holders: west}, ""},
		"kept while unschedulable":   {one, "east unschedulable, west", "east", Unit{Holders: east}, ""},
		"kept while paused":          {one, "east paused, west", "east", Unit{Holders: east}, ""},
		"kept without failoverAfter": {one, "east lost, west", "east", Unit{Holders: east}, ""},
		"kept by a deleted holder":   {one, "west", "east", Unit{Holders: east}, ""},
		"deleted, and has let go":    {one, "west", "east", Unit{}, "west writes west"},
		"kept without its Placement": {nil, "east draining, west", "east=3,west=2", Unit{Holders: both}, ""},

		"a drain":                    {one, "east draining, north, west", "east", Unit{Holders: east}, "east writes west"},
		"a drain with data":          {one, "east draining, west", "east", Unit{Data: dataIn("east")}, "east pins Data"},
		"a drain that is blind":      {one, "east draining, west", "east", Unit{Unseen: deployments}, "east pins NotSyncing"},
		"a drain with a Job":         {one, "east draining, west", "east", Unit{Running: east}, "east pins Running"},
		"a drain to nowhere":         {one, "east draining, west dead", "east", Unit{}, "east pins NoCluster"},
		"a removal waits for no one": {one, "east removing, west", "east", Unit{Data: dataIn("east"), Running: east}, "east writes west"},
		"no longer matches":          {one, "east foreign, west", "east", Unit{}, "east writes west"},
		"nor does any other":         {one, "east foreign, west foreign", "east", Unit{}, "east pins NoCluster"},
		"no match, but data":         {one, "east foreign, west", "east", Unit{Data: dataIn("east")}, "east pins Data"},

		"Each":                     {each, "east, north paused, south, west", "", Unit{}, "east writes east,west"},
		"Each gains a cluster":     {each, "east, west", "west", Unit{Holders: west}, "east writes west,east"},
		"Each loses one":           {each, "east, west draining", "east,west", Unit{Holders: both}, "west writes east"},
		"Each of what runs once":   {each, "east, west", "", Unit{RunOnce: true}, "east writes east"},
		"Split":                    {split, "east, north, west", "", Unit{}, "east writes east=3,west=2,north=1"},
		"Split with new weights":   {split, "east, west", "east=1,west=1", Unit{}, "east writes east=3,west=2"},
		"Split keeps a dead share": {split, "east dead, west", "east=3,west=2", Unit{}, ""},
		"Split to Each":            {each, "east dead, west", "east=3,west=2", Unit{}, "west writes east,west"},
		"Split to One":             {one, "east, west", "east=3,west=2", Unit{Holders: both}, "west writes east"},
		"Split on its way to One":  {one, "east, north dead, west", "east=3,west=2,north=1", Unit{}, "west writes east=3,north=1"},
		"Each to a living One":     {one, "east dead, north, west", "east,west", Unit{Holders: both}, ""},
		"Each to One, by its data": {one, "east, west", "east,west", Unit{Data: dataIn("west")}, "east writes west"},

		"a failover":               {failover, "east lost, north, west", "east", Unit{Holders: east}, "west writes west;lost=east"},
		"not before its time":      {failover, "east dead, west", "east", Unit{Holders: east}, ""},
		"not with data":            {failover, "east lost, west", "east", Unit{Holders: east, Data: dataIn("east")}, ""},
		"not blind to data":        {failover, "east lost, west claimless", "east", Unit{Holders: east}, ""},
		"by one that sees data":    {failover, "east lost, north, west claimless", "east", Unit{Holders: east}, "north writes west;lost=east"},
		"not of a Job that it has": {failover, "east lost, west", "east", Unit{Holders: east, RunOnce: true}, ""},
		"of one that it never had": {failover, "east lost, west", "east", Unit{RunOnce: true}, "west writes west"},
		"not to nowhere":           {failover, "east lost, west unschedulable", "east", Unit{Holders: east}, ""},
		"with half dead":           {failover, "east lost, north dead, south, west", "east", Unit{Holders: east}, "west writes west;lost=east"},
		"not with more dead":       {failover, "east lost, north dead, west", "east", Unit{Holders: east}, ""},
		"of a share":               {policyOf(api.ModeSplit, failoverAfter), "east lost, west", "east=3,west=2", Unit{Holders: both}, "west writes west=2;lost=east"},
		"lost until it lets go":    {each, "east, west", "west;lost=east", Unit{Holders: both}, ""},
		"back after that":          {each, "east, west", "west;lost=east", Unit{Holders: west}, "east writes west,east"},
		"no failback":              {failover, "east, west", "west;lost=east", Unit{Holders: west}, "west writes west"},

		"past an earlier agent":  {one, "east earlier, west", "", Unit{}, "west writes west"},
		"and one that has it":    {one, "east earlier, west", "", Unit{Holders: east}, "west writes west"},
		"to its data":            {one, "east, west", "", Unit{Anchor: "west"}, "west writes west"},
		"its data leads in Each": {each, "east, west", "", Unit{Anchor: "west"}, "west writes west,east"},
	} {
		c.unit.Label = chosen(c.before)
		fleet := fleetOf(c.fleet)
		var acts []string
		for _, agent := range agents(fleet) {
			choice := Choose(agent, c.policy, c.unit, fleet)
			if choice.Write {
				acts = append(acts, agent+" writes "+choice.Placed.String())
			}
			if choice.Pin.Reason != "" {
				acts = append(acts, agent+" pins "+choice.Pin.Reason)
			}
		}
		if got := strings.Join(acts, " and "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestChooseSaysWhyAUnitWaits(t *testing.T) {
	one := policyOf(api.ModeOne, 0)
	for name, c := range map[string]struct {
		policy *Policy
		fleet  string
		unit   Unit
		want   string
	}{
		"no Placement":            {nil, "east", Unit{}, "no Placement eu"},
		"none qualifies":          {one, "east draining, south", Unit{}, "east is draining; south does not match"},
		"an earlier agent claims": {one, "east, west earlier", Unit{Claimant: "west"}, "west is of an earlier release"},
		"its data is cordoned":    {one, "east, west unschedulable", Unit{Anchor: "west"}, "data in west, and west is unschedulable"},
		"its data is gone":        {one, "east", Unit{Anchor: "west"}, "data in west, and that has no SyncTarget"},
	} {
		c.unit.Label = chosen("")
		if got := Choose("east", c.policy, c.unit, fleetOf(c.fleet)); got.Write || len(got.Placed.Members) > 0 || !strings.Contains(got.Waiting, c.want) {
			t.Errorf("%s: got %+v, want it to wait with %q", name, got, c.want)
		}
	}
}

// A situation is a unit with any past, under any Placement, in a fleet in any state.
type situation struct {
	policy *Policy
	unit   Unit
	fleet  Fleet
}

var (
	anyName  = rapid.SampledFrom([]string{"east", "north", "south", "west"})
	anyNames = rapid.SliceOfDistinct(anyName, rapid.ID)
	anyState = rapid.SampledFrom(strings.Fields(
		"eastern eastern draining removing paused unschedulable unready dead lost lost starting earlier bare claimless foreign"))
)

func anySituation(t *rapid.T, modes ...string) (s situation) {
	s.policy = policyOf(rapid.SampledFrom(modes).Draw(t, "mode"), rapid.SampledFrom([]time.Duration{failoverAfter, 0}).Draw(t, "failoverAfter"))
	for _, name := range rapid.SliceOfNDistinct(anyName, 2, 4, rapid.ID).Draw(t, "fleet") {
		s.fleet = append(s.fleet, clusterOf(name+" "+strings.Join(rapid.SliceOfN(anyState, 0, 1).Draw(t, name), " ")))
	}
	holders := anyNames.Draw(t, "holders")
	someHolders := func(label string) []string {
		return slices.DeleteFunc(slices.Clone(holders), func(string) bool { return rapid.IntRange(0, 3).Draw(t, label) < 3 })
	}
	placed := ParsePlaced(strings.Join(anyNames.Draw(t, "members"), rapid.SampledFrom([]string{",", "=2,"}).Draw(t, "weights")))
	if len(placed.Members) > 0 {
		placed.Lost = slices.DeleteFunc(someHolders("lost"), placed.Has)
	}
	s.unit = Unit{
		Key: rapid.StringN(0, 3, -1).Draw(t, "key"), Label: chosen(placed.String()), Resources: []string{deployments},
		Holders: holders, Running: someHolders("running"), Data: dataIn(someHolders("data")...),
		RunOnce: rapid.IntRange(0, 3).Draw(t, "runs once") == 3, Anchor: rapid.SampledFrom([]string{"", "", "", "west"}).Draw(t, "anchor"),
	}
	return s
}

// settle lets the agents choose in any order until none writes. It shows each write before it is made.
func (s *situation) settle(t *rapid.T, see func(agent string, before Placed, choice Choice)) {
	for range 4 * len(s.fleet) {
		writers := slices.DeleteFunc(agents(s.fleet), func(agent string) bool { return !s.choose(agent).Write })
		if len(writers) == 0 {
			return
		}
		agent := rapid.SampledFrom(writers).Draw(t, "writer")
		choice := s.choose(agent)
		see(agent, s.unit.Label.Placed(), choice)
		s.unit.Label.Choice = choice.Placed.String()
	}
	t.Fatalf("it does not settle, and is at %q", s.unit.Label.Choice)
}

func (s *situation) choose(agent string) Choice { return Choose(agent, s.policy, s.unit, s.fleet) }

func ignoreWrites(string, Placed, Choice) {}

var allModes = []string{api.ModeOne, api.ModeEach, api.ModeSplit}

func TestOnlyQualifiedClustersJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySituation(t, allModes...)
		s.settle(t, func(_ string, before Placed, choice Choice) {
			if len(choice.Placed.Members) == 0 {
				t.Fatalf("%q is left without a cluster", before)
			}
			for _, name := range choice.Placed.Names() {
				if slices.Contains(choice.Placed.Lost, name) {
					t.Fatalf("%s is both chosen and lost in %q", name, choice.Placed)
				} else if before.Has(name) || slices.Contains(s.unit.Holders, name) {
					continue
				}
				c := s.fleet.Get(name)
				if c.Labels["region"] == "" || c.Labels["region"] == "south" || !c.Alive || !c.Ready || !c.TakesPart ||
					c.Draining || c.Paused || c.Unschedulable || c.Syncs == nil {
					t.Fatalf("%+v has joined", c)
				}
			}
		})
	})
}

func TestClustersLeaveOnlyForCause(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySituation(t, allModes...)
		s.settle(t, func(agent string, before Placed, choice Choice) {
			for _, name := range slices.DeleteFunc(before.Names(), choice.Placed.Has) {
				c, held := s.fleet.Get(name), slices.Contains(s.unit.Holders, name)
				var allowed bool
				switch {
				case c == nil:
					allowed = !held
				case s.unit.Data[name] != "":
					allowed = name == agent && c.Removing
				case name != agent:
					allowed = s.policy.FailoverAfter.Duration > 0 && c.Silent >= failoverAfter && (!held || !s.unit.RunOnce) &&
						slices.Contains(choice.FailedOver, name) && slices.Contains(choice.Placed.Lost, name) == held
				case slices.Contains(s.unit.Running, name):
					allowed = c.Removing
				default:
					surplus := (s.policy.Mode == api.ModeOne || s.unit.RunOnce) && len(before.Members) > 1
					allowed = choice.Leaving && (c.Draining || s.policy.Rank(c) < 0 || surplus)
				}
				if !allowed {
					t.Fatalf("%s takes %s out of %q: %+v", agent, name, before, choice)
				}
			}
		})
	})
}

func TestOneSettlesOnOneUnlessPinned(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySituation(t, api.ModeOne)
		s.settle(t, ignoreWrites)
		free := slices.DeleteFunc(agents(s.fleet), func(agent string) bool {
			return !s.unit.Label.Includes(agent) || s.choose(agent).Pin != Pin{}
		})
		if len(free) > 1 {
			t.Fatalf("nothing keeps %v in %q", free, s.unit.Label.Choice)
		}
	})
}

func TestTheOrderOfTheFleetDoesNotCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySituation(t, allModes...)
		shuffled := situation{s.policy, s.unit, rapid.Permutation(s.fleet).Draw(t, "order")}
		for _, agent := range agents(s.fleet) {
			a, b := s.choose(agent), shuffled.choose(agent)
			if a.Write != b.Write || a.Pin.Reason != b.Pin.Reason || !reflect.DeepEqual(a.Placed, b.Placed) {
				t.Fatalf("%s chooses %+v or %+v", agent, a, b)
			}
		}
	})
}

func TestANewClusterMovesNothingThatIsWellPlaced(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySituation(t, api.ModeOne)
		s.unit.Label, s.unit.Holders = chosen(""), nil
		s.settle(t, ignoreWrites)
		s.fleet = append(s.fleet, clusterOf("new eastern"))
		s.settle(t, func(agent string, before Placed, choice Choice) {
			if len(before.Members) > 0 {
				t.Fatalf("%s moves it from %q to %q", agent, before, choice.Placed)
			}
		})
		if s.unit.Anchor == "" && s.unit.Label.Choice == "" {
			t.Fatal("it waits although a cluster qualifies")
		}
	})
}
