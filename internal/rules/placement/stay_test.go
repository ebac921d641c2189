package placement

import (
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/api"
)

func TestStay(t *testing.T) {
	for name, c := range map[string]struct{ last, holders, want string }{
		"where it runs":                 {"east", "east", "east"},
		"empty, and placed here":        {"east", "", "east"},
		"empty, and placed elsewhere":   {"west", "", ""},
		"it has moved away":             {"east", "west", ""},
		"its move was held back":        {"west", "east", "east"},
		"with its weights":              {"east=3,west=1", "east west", "east=3,west=1"},
		"a lost cluster stays lost":     {"east;lost=west", "east west", "east;lost=west"},
		"only the holders are known":    {"", "east west", "east,west"},
		"nothing is known, and no more": {"", "", ""},
	} {
		if got := Stay("east", ParsePlaced(c.last), strings.Fields(c.holders)).String(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestNothingFailsOverFromAPausedClusterThatShouldFence(t *testing.T) {
	for _, fence := range []bool{false, true} {
		policy := policyOf(api.ModeOne, failoverAfter)
		policy.Fence = fence
		choice := Choose("west", policy, Unit{Label: chosen("east"), Holders: []string{"east"}}, fleetOf("east paused lost, west"))
		if choice.Placed.Has("east") != fence {
			t.Errorf("with fence %t, the choice is %s", fence, choice.Placed)
		}
	}
}
