package decision

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// locate words where east would run a Deployment of 12 replicas in the namespace shop.
func locate(fleet string, o Object) string {
	o.Self, o.Resource, o.Namespace, o.Fleet = "east", deployments, "shop", fleetOf(fleet)
	switch location, known := Locate(o); {
	case !known:
		return "unknown"
	case location.Refusal != "":
		return "refused"
	case !location.Label.Includes("east"):
		return "not here"
	case location.Placed.Splits():
		return fmt.Sprint(location.Placed.Share(12, "web", "east"), " here")
	}
	return "here"
}

func TestLocate(t *testing.T) {
	const healthy = "east, west"
	var (
		here, there          = marks.On("east"), marks.On("west")
		shares               = marks.ParsePlaced("east=2,west=1")
		wait, release, stuck = &Verdict{}, &Verdict{Release: true}, &Verdict{Pin: Pin{Reason: PinnedByData}}
		fromWest             = marks.Moves{{From: "west", To: "east", Phase: marks.Started}}
		claim                = kinds.Kind{Role: kinds.Claim}
	)
	for name, c := range map[string]struct {
		fleet  string
		object Object
		want   string
	}{
		"labelled for here":      {healthy, Object{Label: here}, "here"},
		"labelled for elsewhere": {healthy, Object{Label: there}, "not here"},
		"the empty label stops":  {healthy, Object{Label: marks.On(""), Holders: east, Running: true}, "not here"},

		"a move needs a verdict":          {healthy, Object{Label: there, Holders: east}, "unknown"},
		"it runs until that releases":     {healthy, Object{Label: there, Holders: east, Verdict: wait}, "here"},
		"and then leaves":                 {healthy, Object{Label: there, Holders: east, Verdict: release}, "not here"},
		"but not an unfinished Job":       {healthy, Object{Label: there, Holders: east, Verdict: release, Unfinished: true}, "here"},
		"what is new joins a pinned unit": {healthy, Object{Label: there, Verdict: stuck}, "here"},
		"and keeps away from its target":  {"east, west keeping", Object{Label: here}, "not here"},
		"until the move starts":           {"east, west keeping", Object{Label: here, Moves: fromWest}, "here"},
		"or the keeper is dead":           {"east, west keeping dead", Object{Label: here}, "here"},

		"a claim that follows a workload needs none": {healthy, Object{Label: there, Holders: east, Kind: claim, FollowsWorkload: true}, "not here"},

		"a lost label stops nothing":          {healthy, Object{Holders: east}, "here"},
		"nor do lost finalizers":              {healthy, Object{Label: there, Running: true}, "here"},
		"unless it had failed over":           {healthy, Object{Holders: both, Last: marks.ParsePlaced("west;lost=east")}, "not here"},
		"a replaced object keeps shares":      {healthy, Object{Running: true, Last: shares, Erased: true}, "8 here"},
		"also once it is held again":          {healthy, Object{Running: true, Holders: east, Last: shares, Erased: true}, "8 here"},
		"but none for a cluster that is gone": {"east", Object{Running: true, Holders: east, Last: shares, Erased: true}, "here"},
		"a claim stays with its Namespace":    {healthy, Object{Kind: claim, Holders: east, NamespaceStays: true}, "here"},
		"and otherwise goes":                  {healthy, Object{Kind: claim, Holders: east}, "not here"},

		"a share":                           {healthy, Object{Label: chosen("east=2,west=1")}, "8 here"},
		"none for one that lacks the kind":  {"east, west bare", Object{Label: chosen("east=2,west=1")}, "12 here"},
		"unless it holds the object":        {"east, west bare", Object{Label: chosen("east=2,west=1"), Holders: both}, "8 here"},
		"a dead cluster keeps its share":    {"east, west dead", Object{Label: chosen("east=2,west=1")}, "8 here"},
		"a blocked move keeps the shares":   {healthy, Object{Label: marks.On("north"), Holders: both, Last: shares, Verdict: stuck}, "8 here"},
		"also in the cluster that it names": {healthy, Object{Label: here, Holders: both, Last: shares}, "8 here"},
		"until the other starts to leave":   {healthy, Object{Label: here, Holders: both, Last: shares, Moves: fromWest}, "here"},
		"no autoscaler under Split":         {healthy, Object{Label: chosen("east=2,west=1"), Kind: kinds.Kind{Autoscales: true}}, "refused"},

		"a single object goes to the first": {healthy, Object{Label: chosen("west,east"), Single: true}, "not here"},
		"that syncs its kind":               {"east, west bare", Object{Label: chosen("west,east"), Single: true}, "here"},
		"or to its holder":                  {healthy, Object{Label: chosen("west,east"), Single: true, Holders: east}, "here"},
		"or to its data":                    {healthy, Object{Label: chosen("east,west"), Single: true, Holders: both, Anchor: "west"}, "not here"},
	} {
		if got := locate(c.fleet, c.object); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatIsFenced(t *testing.T) {
	workload, job := kinds.Kind{PodSpecs: make([]podspec.Path, 1)}, kinds.Kind{PodSpecs: make([]podspec.Path, 1), RunOnce: true}
	for name, c := range map[string]struct {
		kind   kinds.Kind
		choice string
		want   time.Duration
	}{
		"under One": {workload, "east", time.Minute}, "under Split": {workload, "east=1,west=1", time.Minute},
		"under Each": {workload, "east,west", 0}, "a Job": {job, "east", 0}, "what has no Pods": {kinds.Kind{}, "east", 0},
	} {
		o := Object{Self: "east", Resource: deployments, Fleet: fleetOf("east, west"), Kind: c.kind, Label: chosen(c.choice), Policy: NewPolicy(api.PlacementSpec{Fence: true, FailoverAfter: metav1.Duration{Duration: failoverAfter}}), Verdict: &Verdict{FenceAfter: time.Minute}}
		if location, _ := Locate(o); location.FenceAfter != c.want {
			t.Errorf("%s: got %s, want %s", name, location.FenceAfter, c.want)
		}
	}
}

func TestSharesAddUpWhateverTheClustersSync(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t, allModes...)
		var placed marks.Placed
		for _, c := range w.fleet {
			placed.Members = append(placed.Members, marks.Member{Name: c.Name, Weight: rapid.IntRange(1, 5).Draw(t, "weight")})
		}
		replicas, sum, sharing := rapid.Int64Range(0, 20).Draw(t, "replicas"), int64(0), 0
		for _, c := range w.fleet {
			if c.syncs(deployments) {
				location, _ := Locate(Object{Self: c.Name, Resource: deployments, Fleet: w.fleet, Label: chosen(placed.String())})
				sum, sharing = sum+location.Placed.Share(replicas, "web", c.Name), sharing+1
			}
		}
		if sharing > 0 && sum != replicas {
			t.Fatalf("%d of %d replicas run under %s", sum, replicas, placed)
		}
	})
}
