package placement

import (
	"strings"
	"testing"
)

func TestAMoveStartsOnlyWhenItCanFinish(t *testing.T) {
	west := On("west")
	for name, c := range map[string]struct {
		fleet string
		unit  Unit
		// want has a part of the message.
		want Pin
	}{
		"a healthy target":        {"west", Unit{Label: west}, Pin{}},
		"one of an earlier agent": {"west earlier", Unit{Label: west}, Pin{}},
		"a missing one":           {"north", Unit{Label: west}, Pin{PinnedNowhere, "west has no SyncTarget"}},
		"a dead one":              {"west dead", Unit{Label: west}, Pin{PinnedNowhere, "west has no running agent"}},
		"one that lacks a kind":   {"west bare", Unit{Label: west, Resources: []string{deployments}}, Pin{PinnedNowhere, deployments}},
		"data here":               {"west", Unit{Label: west, Data: dataIn("east")}, Pin{PinnedByData, "the claim db"}},
		"data there":              {"west", Unit{Label: west, Data: dataIn("west")}, Pin{}},
		"a kind out of sight":     {"west", Unit{Label: west, Unseen: deployments}, Pin{PinnedUnseen, deployments}},
		"no choice yet":           {"west", Unit{Label: chosen("")}, Pin{PinnedNowhere, "Placement eu"}},
		"one member is enough":    {"north dead, west", Unit{Label: chosen("north,west")}, Pin{}},
		"no member can":           {"north paused, west paused", Unit{Label: chosen("north,west")}, Pin{PinnedNowhere, "is paused"}},
		"after a failover":        {"west unschedulable", Unit{Label: chosen("west;lost=east")}, Pin{}},
	} {
		if got := Leave("east", c.unit, fleetOf("east, "+c.fleet)); got.Reason != c.want.Reason || !strings.Contains(got.Message, c.want.Message) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
