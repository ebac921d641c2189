package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// This file has the labels that place something.

// A label is a target's name, the empty string, one of these, or a key of policies.
const (
	unlabelled = "-"
	// placementMark starts a label that names a Placement.
	placementMark = "@"
	// missingTarget and missingPlacement are typing errors.
	missingTarget    = "nowhere"
	missingPlacement = "@missing"
)

// somewhereLabels ask for a cluster. Half of them name one.
var somewhereLabels = []string{
	east, east, east, east, west, west, west, west, north, north, north, missingTarget,
	"@one", "@one", "@never", "@staged", "@staged", "@each", "@split", "@failover", "@fenced", "@split-failover", "@edited", "@edited", "@edited-too", "@edited-too", missingPlacement,
}

func somewhere(label string) bool { return label != "" && label != unlabelled }

// labelsOf returns the labels of a new object.
func labelsOf(label string) string {
	if name, is := strings.CutPrefix(label, placementMark); is {
		return fmt.Sprintf(`{%s: %q}`, api.LabelPlacement, name)
	} else if label == unlabelled {
		return "{}"
	}
	return fmt.Sprintf(`{%s: %q}`, api.LabelTarget, label)
}

// labelPatch leaves a Placement's label on beside a target's, which wins.
func labelPatch(label string) string {
	if name, is := strings.CutPrefix(label, placementMark); is {
		return fmt.Sprintf(`{metadata: {labels: {%s: null, %s: %q}}}`, api.LabelTarget, api.LabelPlacement, name)
	} else if label == unlabelled {
		return fmt.Sprintf(`{metadata: {labels: {%s: null, %s: null}}}`, api.LabelTarget, api.LabelPlacement)
	}
	return fmt.Sprintf(`{metadata: {labels: %s}}`, labelsOf(label))
}

// place is a label, and the clusters that it stands for.
type place struct {
	label string
	placement.Placed
}

// placeOf heeds the choice only beside a Placement's label.
func placeOf(label, choice string) place {
	switch back, returned := strings.CutPrefix(choice, returnMark+label+" "); {
	case returned:
		return place{label, placement.ParsePlaced(back)}
	case strings.HasPrefix(label, placementMark) && strings.HasPrefix(choice, returnMark): // That is from before it had this label.
	case strings.HasPrefix(label, placementMark):
		return place{label, placement.ParsePlaced(choice)}
	case somewhere(label):
		return place{label, placement.Placed{Members: []placement.Member{{Name: label}}}}
	}
	return place{label: label}
}

// blocked reports whether it asks for a cluster, and stands for none that exists.
func (p place) blocked() bool { return somewhere(p.label) && !slices.ContainsFunc(targets, p.Has) }

// stays reports whether it leaves a workload wherever that is. A label that is removed does so too.
func (p place) stays() bool { return p.blocked() || p.label == unlabelled }

// forKind leaves out the clusters that do not sync a kind.
func (p place) forKind(k kind) place {
	p.Members = slices.DeleteFunc(slices.Clone(p.Members), func(m placement.Member) bool { return !syncs(m.Name, k) })
	return p
}

func (p place) chosen() bool  { return strings.HasPrefix(p.label, placementMark) }
func (p place) several() bool { return len(p.Members) > 1 }
