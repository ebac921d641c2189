package placement

import (
	"flag"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func TestParsePlaced(t *testing.T) {
	for text, want := range map[string]Placed{
		"":                      {},
		"east":                  {Members: []Member{{"east", 0}}},
		"west,east":             {Members: []Member{{"west", 0}, {"east", 0}}},
		"east=2,west=1":         {Members: []Member{{"east", 2}, {"west", 1}}},
		"west;lost=east,north":  {Members: []Member{{"west", 0}}, Lost: []string{"east", "north"}},
		" east ,,=3,east=2":     {Members: []Member{{"east", 0}}},
		"a=-1,b=many,c=1000000": {Members: []Member{{"a", 0}, {"b", 0}, {"c", maxWeight}}},
	} {
		if diff := cmp.Diff(want, ParsePlaced(text), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

// These are defaults: -rapid.seed and -rapid.checks still explore further.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

var (
	anyName  = rapid.SampledFrom([]string{"east", "north", "south", "west"})
	anyNames = rapid.SliceOfDistinct(anyName, rapid.ID)
)

func anyPlaced(t *rapid.T, fewest, lightest int) (p Placed) {
	for _, name := range rapid.SliceOfNDistinct(anyName, fewest, 4, rapid.ID).Draw(t, "members") {
		p.Members = append(p.Members, Member{name, rapid.IntRange(lightest, maxWeight).Draw(t, name)})
	}
	return p
}

func TestPlacedSurvivesItsAnnotation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := anyPlaced(t, 0, 0)
		p.Lost = anyNames.Draw(t, "lost")
		if diff := cmp.Diff(p, ParsePlaced(p.String()), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAnyTextGivesUsableMembers(t *testing.T) {
	garbage := rapid.OneOf(rapid.String(), rapid.StringMatching(`(a|b|,|=|;|;lost=| |-|7|99999999999999999999)*`))
	rapid.Check(t, func(t *rapid.T) {
		seen := map[string]bool{"": true}
		for _, m := range ParsePlaced(garbage.Draw(t, "text")).Members {
			if seen[m.Name] || m.Weight < 0 || m.Weight > maxWeight {
				t.Fatalf("got %+v", m)
			}
			seen[m.Name] = true
		}
	})
}

func TestPrimary(t *testing.T) {
	for want, preferred := range map[string][]string{"west": nil, "east": {"south", "east", "north"}} {
		if got := ParsePlaced("west,north,east").Primary(preferred...); got != want {
			t.Errorf("%v: got %s, want %s", preferred, got, want)
		}
	}
}

func forAnySplit(t *testing.T, property func(t *rapid.T, p Placed, replicas int64, key string)) {
	rapid.Check(t, func(t *rapid.T) {
		property(t, anyPlaced(t, 2, 1), rapid.Int64Range(0, 5000).Draw(t, "replicas"), rapid.StringN(0, 3, -1).Draw(t, "key"))
	})
}

func TestSharesAddUpAndFollowTheWeights(t *testing.T) {
	forAnySplit(t, func(t *rapid.T, p Placed, replicas int64, key string) {
		weights, sum := 0, p.Share(replicas, key, "outsider")
		for _, m := range p.Members {
			weights += m.Weight
		}
		for _, m := range p.Members {
			share, exact := p.Share(replicas, key, m.Name), float64(replicas)*float64(m.Weight)/float64(weights)
			if sum += share; math.Abs(float64(share)-exact) >= 1.5 {
				t.Fatalf("%s has %d for %.2f", m.Name, share, exact)
			}
		}
		if sum != replicas {
			t.Fatalf("the shares add up to %d", sum)
		}
	})
}

// Read backwards, this says that one that joins only takes.
func TestAMemberThatLeavesOnlyGives(t *testing.T) {
	forAnySplit(t, func(t *rapid.T, p Placed, replicas int64, key string) {
		rest := Placed{Members: rapid.Permutation(p.Members).Draw(t, "order")[1:]}
		for _, name := range rest.Names() {
			if before, after := p.Share(replicas, key, name), rest.Share(replicas, key, name); after < before {
				t.Fatalf("%s has %d in %q, and %d in %q", name, before, p, after, rest)
			}
		}
	})
}

func TestOneMoreReplicaChangesOneShare(t *testing.T) {
	forAnySplit(t, func(t *rapid.T, p Placed, replicas int64, key string) {
		changed := slices.DeleteFunc(p.Names(), func(name string) bool { return p.Share(replicas, key, name) == p.Share(replicas+1, key, name) })
		if len(changed) != 1 {
			t.Fatalf("it changes those of %v", changed)
		}
	})
}

func TestSingleReplicasSpread(t *testing.T) {
	var inEast int64
	for key := range 200 {
		inEast += ParsePlaced("east=1,west=1").Share(1, strconv.Itoa(key), "east")
	}
	if inEast < 70 || inEast > 130 {
		t.Errorf("east has %d of 200", inEast)
	}
}

func TestOnly(t *testing.T) {
	for names, want := range map[string]string{
		"west east": "east=3,west=1", "west": "west=1", "east south": "east=3,south", "east north": "east=3;lost=north", "": "",
	} {
		if got := ParsePlaced("east=3,west=1;lost=north").Only(strings.Fields(names)).String(); got != want {
			t.Errorf("%q: got %q, want %q", names, got, want)
		}
	}
}
