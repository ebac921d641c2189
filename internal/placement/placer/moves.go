package placer

import (
	"slices"
	"sync"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Move is what has been found of a Namespace, or of an object with a label of its own, as a whole.
type Move struct {
	// Label is the one for which it holds.
	Label placement.Label
	Pin   placement.Pin
	// FenceAfter is zero unless its workloads are fenced.
	FenceAfter time.Duration
}

// Moves passes those findings from package placer, which looks at whole units, to the controllers of single objects.
type Moves struct {
	// Asked hears of each unit for which one is missing, and Changes of each whose Move is new.
	Asked, Changes watch.Listeners[workspace.Ref]

	byUnit sync.Map
	// last has the text of each unit's latest placement.Placed.
	last sync.Map
}

// Remember keeps a unit's place, which a user can wipe out by replacing the unit. An empty text stands for nowhere.
func (m *Moves) Remember(unit workspace.Ref, placed string) { m.last.Store(unit, placed) }

// Forget drops what was remembered.
func (m *Moves) Forget(unit workspace.Ref) { m.last.Delete(unit) }

// Last returns what was remembered.
func (m *Moves) Last(unit workspace.Ref) (placed string, known bool) {
	found, _ := m.last.Load(unit)
	placed, known = found.(string)
	return placed, known
}

// Set replaces a unit's. The zero Move removes it.
func (m *Moves) Set(unit workspace.Ref, move Move) {
	var before any
	if move == (Move{}) {
		if before, _ = m.byUnit.LoadAndDelete(unit); before == nil {
			return
		}
	} else {
		before, _ = m.byUnit.Swap(unit, move)
	}
	if before != move {
		m.Changes.Notify(unit)
	}
}

// Get returns a unit's, if that is for this label.
func (m *Moves) Get(unit workspace.Ref, label placement.Label) (_ Move, known bool) {
	found, _ := m.byUnit.Load(unit)
	if move, _ := found.(Move); move.Label == label {
		return move, true
	}
	return Move{}, false
}

// Has reports whether a unit has any.
func (m *Moves) Has(unit workspace.Ref) bool {
	_, has := m.byUnit.Load(unit)
	return has
}

// Pinned returns the units that stay, and the Namespaces among them whose labels name only other clusters. Both are sorted.
func (m *Moves) Pinned(target string) (pinned []api.Failure, kept []string) {
	for key, value := range m.byUnit.Range {
		unit, move := key.(workspace.Ref), value.(Move)
		if move.Pin == (placement.Pin{}) {
			continue
		}
		pinned = append(pinned, api.Failure{Resource: unit.Resource, Namespace: unit.Namespace, Name: unit.Name, Reason: move.Pin.Reason, Message: report.Shorten(move.Pin.Message)})
		if unit.Resource == kinds.Namespaces && !move.Label.Includes(target) {
			kept = append(kept, unit.Name)
		}
	}
	slices.SortFunc(pinned, report.CompareFailures)
	slices.Sort(kept)
	return pinned, kept
}
