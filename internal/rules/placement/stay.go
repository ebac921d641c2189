package placement

import (
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
)

// Stay returns where a Namespace that has lost its label stays, or no members if that is not for the target to say.
// last is its place as the target knew it, which may be nothing. holders have the workloads that went by the label.
func Stay(target string, last Placed, holders []string) Placed {
	unexpected := func(name string) bool { return !last.Has(name) && !slices.Contains(last.Lost, name) }
	switch {
	case len(holders) == 0 && last.Has(target):
		return last
	case !slices.Contains(holders, target):
		return Placed{}
	case !slices.ContainsFunc(holders, unexpected):
		return last
	}
	var placed Placed
	for _, name := range holders {
		placed.Members = append(placed.Members, Member{Name: name})
	}
	return placed
}

// PinnedByLabel says why a drain leaves a unit that no Placement chooses for.
func PinnedByLabel(label Label) Pin {
	if label.Target == "" {
		return Pin{PinnedByTarget, "it has lost its label, and stays in this cluster until it gets one"}
	}
	return Pin{PinnedByTarget, "its label " + api.LabelTarget + " names this cluster"}
}
