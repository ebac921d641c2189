package model

import (
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
)

// This file says what must stay in its cluster: a bound claim, and a Job or Pod that runs.

// inFlight is how long after an agent has reported a pin a write that it decided on before may still be seen.
const inFlight = 5 * time.Second

// pin is a cluster's own report of such an original. The zero pin is none.
type pin struct {
	target string
	since  time.Time
}

// notePin leaves out the claim that a Deployment names, which belongs now to that and now to its Namespace.
func (l *life) notePin(o *object) {
	var target string
	switch holders := api.Holders(o.GetFinalizers()); {
	case len(holders) != 1 || l.slot.followsWorkload():
	case l.slot.kind.runsOnce() && o.started() && !o.finished(),
		l.slot.kind == claims && o.bound() && !o.retained() && l.volumes[o.Field(".spec.volumeName")] == holders[0]:
		target = holders[0]
	}
	if target != l.pin.target {
		l.pin = pin{target, time.Now()}
	}
}

// pins reports whether an original had to stay in the target at that time, and nothing has set it free.
func (l *ledger) pins(original *life, target string, at time.Time) bool {
	return original.pin.target == target && at.Sub(original.pin.since) > inFlight && !l.outage.within(inFlight, at) &&
		!original.deleted && !original.unguarded && !original.succeeded && !l.removed.HasAny(original.copies.UnsortedList()...) &&
		!slices.ContainsFunc(l.placesSince(original, original.pin.since), func(p place) bool { return !somewhere(p.label) })
}

// pinned reports whether an original of one of the kinds pins a unit: itself, or the Namespace whose label it follows.
func (l *ledger) pinned(unit slot, target string, at time.Time, kinds ...kind) bool {
	for where, original := range l.latest {
		follows := unit.kind == namespaces && where.namespace == unit.name && original.labelledOnly(original.pin.since, unlabelled)
		if (where == unit || follows) && slices.Contains(kinds, where.kind) && l.pins(original, target, at) {
			return true
		}
	}
	return false
}
