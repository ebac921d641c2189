package decision

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kcp-syncer/syncer/internal/api"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

var (
	allModes = []string{api.ModeOne, api.ModeEach, api.ModeSplit}
	anyName  = rapid.SampledFrom([]string{"east", "north", "south", "west"})
	anyNames = rapid.SliceOfDistinct(anyName, rapid.ID)
	anyState = rapid.SampledFrom(strings.Fields(
		"eastern eastern draining removing paused unschedulable unready dead lost lost starting narrow earlier bare claimless foreign"))
)

// anyWorld is a unit with any past, under any Placement, in a fleet in any state.
func anyWorld(t *rapid.T, modes ...string) *world {
	w := &world{now: now}
	w.policy = policyOf(rapid.SampledFrom(modes).Draw(t, "mode"), rapid.SampledFrom([]time.Duration{failoverAfter, 0}).Draw(t, "failoverAfter"))
	for _, name := range rapid.SliceOfNDistinct(anyName, 2, 4, rapid.ID).Draw(t, "fleet") {
		w.fleet = append(w.fleet, clusterOf(name+" "+strings.Join(rapid.SliceOfN(anyState, 0, 1).Draw(t, name), " ")))
	}
	slices.SortFunc(w.fleet, func(a, b *Cluster) int { return strings.Compare(a.Name, b.Name) })
	holders := anyNames.Draw(t, "holders")
	someHolders := func(label string) []string {
		return slices.DeleteFunc(slices.Clone(holders), func(string) bool { return rapid.IntRange(0, 3).Draw(t, label) < 3 })
	}
	placed := marks.ParsePlaced(strings.Join(anyNames.Draw(t, "members"), rapid.SampledFrom([]string{",", "=2,"}).Draw(t, "weights")))
	if len(placed.Members) > 0 {
		placed.Lost = slices.DeleteFunc(someHolders("lost"), placed.Has)
	}
	w.running = someHolders("running")
	w.unit = Unit{
		Key: rapid.StringN(0, 3, -1).Draw(t, "key"), Label: chosen(placed.String()), Resources: someDeployments,
		Holders: holders, Data: dataIn(someHolders("data")...),
		RunOnce: rapid.IntRange(0, 3).Draw(t, "runs once") == 3, Anchor: rapid.SampledFrom([]string{"", "", "", "west"}).Draw(t, "anchor"),
	}
	return w
}

// settle lets the agents write in any order until none has more to write. It shows each write before it is made.
func (w *world) settle(t *rapid.T, see func(agent string, before, after marks.Placed, d Decision)) {
	for range 12 * len(w.fleet) {
		writers := slices.DeleteFunc(w.agents(), func(agent string) bool { return w.decide(agent).Annotations == nil })
		if len(writers) == 0 {
			return
		}
		agent := rapid.SampledFrom(writers).Draw(t, "writer")
		d, next := w.decide(agent), *w
		next.write(d)
		see(agent, w.unit.Label.Placed(), next.unit.Label.Placed(), d)
		*w = next
	}
	t.Fatalf("it does not settle, and is at %q with %s", w.unit.Label.Choice, w.unit.Moves)
}

func ignoreWrites(string, marks.Placed, marks.Placed, Decision) {}

func TestOnlyQualifiedClustersJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t, allModes...)
		w.settle(t, func(_ string, before, after marks.Placed, _ Decision) {
			if len(after.Members) == 0 && len(before.Members) > 0 {
				t.Fatalf("%q is left without a cluster", before)
			}
			for _, name := range after.Names() {
				if slices.Contains(after.Lost, name) {
					t.Fatalf("%s is both chosen and lost in %q", name, after)
				} else if before.Has(name) || w.unit.HeldBy(name) {
					continue
				}
				c := w.fleet.Get(name)
				if c.Labels["region"] == "" || c.Labels["region"] == "south" || !c.Alive || !c.Ready || !c.TakesPart ||
					!c.TakesNew() || c.Paused || !slices.Contains(c.Syncs, deployments) {
					t.Fatalf("%+v has joined", c)
				}
			}
		})
	})
}

func TestClustersLeaveAChoiceOnlyForCause(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t, allModes...)
		w.settle(t, func(agent string, before, after marks.Placed, d Decision) {
			for _, name := range slices.DeleteFunc(before.Names(), after.Has) {
				c, held := w.fleet.Get(name), w.unit.HeldBy(name)
				var allowed bool
				switch {
				case c == nil:
					allowed = !held
				case name == agent && c.Removing:
					allowed = true
				case w.unit.Data[name] != "":
				case name != agent && c.Alive:
					allowed = len(w.unit.Holders) == 0 && !c.syncs(deployments)
				case name != agent:
					allowed = w.policy.FailoverAfter.Duration > 0 && c.Stale && w.now.Sub(c.SilentSince) >= failoverAfter && (!held || !w.unit.RunOnce) &&
						slices.Contains(d.FailedOver, name) && slices.Contains(after.Lost, name) == held
				case !slices.Contains(w.running, name):
					surplus := (w.policy.Mode == api.ModeOne || w.unit.RunOnce) && len(before.Members) > 1
					allowed = c.Draining || w.policy.rank(c) < 0 || surplus || len(w.unit.Holders) == 0 && !c.syncs(deployments)
				}
				if !allowed {
					t.Fatalf("%s takes %s out of %q: %+v", agent, name, before, d)
				}
			}
		})
	})
}

// This is the promise that a move starts only when it can finish.
func TestNothingStopsBeforeAnotherClusterHasAccepted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t, allModes...)
		if rapid.Bool().Draw(t, "by target") {
			w.unit.Label, w.policy = marks.On(anyName.Draw(t, "target")), nil
		}
		acceptedBy := map[string]string{}
		w.settle(t, func(agent string, _, _ marks.Placed, d Decision) {
			for _, move := range marks.ParseMoves(d.Annotations[api.AnnotationMoves]) {
				if move.Phase == marks.Accepted && w.unit.Moves.From(move.From).Phase == marks.Asked {
					acceptedBy[move.From] = agent
				}
			}
		})
		for _, agent := range w.agents() {
			placed := w.unit.Label.Placed()
			if !w.decide(agent).Verdict.Release || slices.Contains(placed.Lost, agent) {
				continue
			}
			to := w.fleet.Get(w.unit.Moves.From(agent).To)
			if to == nil || !placed.Has(to.Name) || to.Refusal(someDeployments) != "" || acceptedBy[agent] != to.Name && to.Protocol >= api.ProtocolMoves {
				t.Fatalf("%s stops for %+v, with %s", agent, to, w.unit.Moves)
			}
			if placed.Has(agent) || w.unit.Data[agent] != "" || slices.Contains(w.running, agent) {
				t.Fatalf("%s stops what is chosen or pinned there", agent)
			}
		}
	})
}

func TestWhatShouldLeaveAndDoesNotIsPinned(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t, allModes...)
		w.settle(t, ignoreWrites)
		w.now = w.now.Add(answerTime)
		for _, agent := range w.agents() {
			c, verdict := w.fleet.Get(agent), w.decide(agent).Verdict
			shouldLeave := w.unit.HeldBy(agent) && (c.Draining || !w.unit.Label.Includes(agent))
			if shouldLeave && !c.Paused && !c.Removing && !verdict.Release && verdict.Pin == (Pin{}) {
				t.Fatalf("%s keeps it in %q with %s, and does not say why", agent, w.unit.Label.Choice, w.unit.Moves)
			}
		}
	})
}

func TestOneSettlesOnOneUnlessPinned(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t, api.ModeOne)
		w.settle(t, ignoreWrites)
		free := slices.DeleteFunc(w.agents(), func(agent string) bool {
			c := w.fleet.Get(agent)
			return !c.TakesPart || c.Paused || c.Removing || !w.unit.Label.Includes(agent) || w.decide(agent).Verdict.Pin != Pin{}
		})
		if len(free) > 1 {
			t.Fatalf("nothing keeps %v in %q", free, w.unit.Label.Choice)
		}
	})
}

func TestANewClusterMovesNothingThatIsWellPlaced(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t, api.ModeOne)
		w.unit.Label, w.unit.Holders, w.unit.Data, w.running = chosen(""), nil, nil, nil
		w.settle(t, ignoreWrites)
		w.fleet = append(w.fleet, clusterOf("new eastern"))
		slices.SortFunc(w.fleet, func(a, b *Cluster) int { return strings.Compare(a.Name, b.Name) })
		w.settle(t, func(agent string, before, after marks.Placed, _ Decision) {
			if len(before.Members) > 0 {
				t.Fatalf("%s moves it from %q to %q", agent, before, after)
			}
		})
		if w.unit.Anchor == "" && w.unit.Label.Choice == "" {
			t.Fatal("it waits although a cluster qualifies")
		}
	})
}
