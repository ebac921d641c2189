package placement

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

func TestStatusOf(t *testing.T) {
	fleet := decision.Fleet{
		{Name: "east", Alive: true, Ready: true, TakesPart: true},
		{Name: "north"},
		{Name: "west", Alive: true, Ready: true, TakesPart: true, Switches: api.Switches{Draining: true}},
	}
	var choices []marks.Placed
	for _, text := range []string{"east", "east=2,west=1", "east;lost=north", "", ""} {
		choices = append(choices, marks.ParsePlaced(text))
	}
	want := api.PlacementStatus{
		Clusters: []api.PlacementCluster{
			{Name: "east", Placed: 3}, {Name: "north", PassedOver: "has no running agent"}, {Name: "west", Placed: 1, PassedOver: "is draining"},
		},
		Waiting: 2, Runs: "east (3), west (1)", PassedOver: "north has no running agent; west is draining",
	}
	if diff := cmp.Diff(want, statusOf(decision.NewPolicy(api.PlacementSpec{}), fleet, choices)); diff != "" {
		t.Error(diff)
	}
}
