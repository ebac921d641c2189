package decision

import (
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/api"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

func TestWhereANamespaceStaysThatHasLostItsLabel(t *testing.T) {
	for name, c := range map[string]struct {
		last, holders string
		empty         bool
		want          string
	}{
		"where it runs":               {"east", "east", false, "east"},
		"empty, and placed here":      {"east", "", true, "east"},
		"empty, and placed elsewhere": {"west", "", true, ""},
		"empty, by a Placement":       {"", "", true, "east"},
		"it had been stopped":         {"east", "", false, ""},
		"it has moved away":           {"east", "west", false, ""},
		"its move was held back":      {"west", "east", false, "east"},
		"with its weights":            {"east=3,west=1", "east west", false, "east=3,west=1"},
		"a lost cluster stays lost":   {"east;lost=west", "east west", false, "east;lost=west"},
		"only the holders are known":  {"", "east west", false, "east,west"},
	} {
		n := Unlabelled{Self: "east", HadLabel: true, Last: marks.ParsePlaced(c.last), Holders: strings.Fields(c.holders), Empty: c.empty}
		if got := n.Stays().String(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if n.HadLabel = false; n.Stays().String() != "" {
			t.Errorf("%s: it stays although it never had a label", name)
		}
	}
}

func TestWhatTheDefaultClusterClaims(t *testing.T) {
	spec := api.Switches{Default: true}
	for name, c := range map[string]struct {
		namespace Unlabelled
		want      bool
	}{
		"a new Namespace":         {Unlabelled{Spec: spec}, true},
		"not by another cluster":  {Unlabelled{}, false},
		"not in a drain":          {Unlabelled{Spec: api.Switches{Default: true, Draining: true}}, false},
		"not one that is held":    {Unlabelled{Spec: spec, Holders: west}, false},
		"nor one that may run":    {Unlabelled{Spec: spec, SignsOfOthers: true}, false},
		"nor one that was chosen": {Unlabelled{Spec: spec, Last: marks.ParsePlaced("west")}, false},
	} {
		if c.namespace.Self = "east"; c.namespace.Claims() != c.want {
			t.Errorf("%s: got %t", name, !c.want)
		}
	}
}

func TestWhichPlacementIsTheDefault(t *testing.T) {
	own, homes := &Policy{PlacementSpec: api.PlacementSpec{Default: true}}, &Policy{PlacementSpec: api.PlacementSpec{Default: true}, FromHome: true}
	for name, c := range map[string]struct {
		policies map[string]*Policy
		fleet    Fleet
		want     string
	}{
		"none":                         {policies: map[string]*Policy{"a": {}}},
		"the home's":                   {policies: map[string]*Policy{"a": {}, "b": homes}, want: "b"},
		"the workspace's own is first": {policies: map[string]*Policy{"a": homes, "b": own, "c": own}, want: "b"},
		"a default cluster is first":   {policies: map[string]*Policy{"a": own}, fleet: Fleet{{Switches: api.Switches{Default: true}}}},
	} {
		if got := DefaultPlacement(c.policies, c.fleet); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDefaultPlacementTakesOnlyWhatHasNeverRun(t *testing.T) {
	for name, n := range map[string]Unlabelled{"new": {}, "held": {Holders: west}, "may run": {SignsOfOthers: true}, "chosen": {Last: marks.ParsePlaced("west")}} {
		if n.Placement = "default"; n.TakesDefaultPlacement() != (name == "new") {
			t.Errorf("%s: got %t", name, n.TakesDefaultPlacement())
		}
	}
}
