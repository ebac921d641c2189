package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/test/harness"
)

// This file has the rules for what the agents choose for a Placement. The other rules then take a choice for an order.

// unitChanged notes a Namespace's or an original's choice, and holds it against the version before, which it returns.
func (j *judge) unitChanged(where slot, o *object) (before *object) {
	j.ledger.Lock()
	defer j.ledger.Unlock()
	u := j.ledger.unitOf(where, o)
	before, u.seen = u.seen, o
	choice := o.choice()
	if o.label() == unlabelled {
		choice = cmp.Or(o.GetAnnotations()[api.AnnotationStays], choice)
	}
	if u.choice.last() != choice {
		u.choice.set(choice)
	}
	if !slices.Equal(u.moves.last(), o.moves()) {
		u.moves.set(o.moves())
	}
	if before != nil && before.label() == o.label() {
		j.movesChanged(where, before, o)
	}
	// A move that goes back, or is tried again, needs no other cause.
	if before != nil && before.label() == o.label() && before.returned() == o.returned() {
		j.choiceChanged(where, before.place(), o)
	}
	return before
}

func (j *judge) choiceChanged(where slot, was place, o *object) {
	is := o.place()
	recent := j.ledger.recentPolicies(is.label)
	single := where.kind.runsOnce() || !slices.ContainsFunc(recent, func(p policy) bool { return p.mode != api.ModeOne })
	// A first choice starts from where the unit runs, which may be several clusters.
	if single && len(was.Members) > 0 && len(is.Members) > len(was.Members) {
		j.find(chosenTwice, where, "%s went from %s to %s", is.label, was, is)
	}
	for _, target := range slices.DeleteFunc(was.Names(), is.Has) {
		// A cluster that holds nothing of a unit gives way if it does not sync the unit's kinds. Any cluster may report that
		// for a moment, when its agent starts during a cut.
		ousted := !j.ledger.holdsPartOf(where, o, target) || where.kind.runsOnce() && was.several() ||
			slices.ContainsFunc(recent, func(p policy) bool { return p.ousts(target, was) })
		if broken := j.leaving(where, o, target, ousted); broken != "" {
			j.find(broken, where, "%s went from %s to %s", is.label, was, is)
		}
	}
}

// holdsPartOf reports whether a target holds a unit that is one original, or an original that follows a Namespace's label.
func (l *ledger) holdsPartOf(unit slot, o *object, target string) bool {
	if unit.kind != namespaces {
		return o.heldBy(target)
	}
	for where, original := range l.latest {
		seen := original.seen
		if where.namespace == unit.name && !original.deleted && !original.unguarded && seen != nil && seen.label() == unlabelled &&
			!where.kind.isDependency() && !where.followsWorkload() && seen.heldBy(target) {
			return true
		}
	}
	return false
}

// leaving returns the rule that the end of a choice breaks, if any. ousted says that it needs no drain or failover.
func (j *judge) leaving(where slot, o *object, target string, ousted bool) rule {
	now, l := time.Now(), j.ledger
	silence := l.partition.silence(target, now.Add(-staleness))
	excused := ousted || l.drainedLately(target)
	failover := slices.Contains(o.place().Lost, target) || silence > 0 && !excused
	switch {
	case failover && (!policies[o.label()].failover || silence < failoverAfter-inFlight):
		return failedOverEarly
	case failover && l.pinned(where, target, now, claims):
		return dataFailedOver
	case failover && where.kind.runsOnce() && o.heldBy(target):
		return runFailedOver
	case failover:
	case !excused:
		return choiceUndone
	case l.pinned(where, target, now, claims, jobs, pods):
		return pinnedLeft
	}
	return ""
}

// catchUp waits until the ledger has each choice that has been made for a Namespace or an original.
func (j *judge) catchUp(where slot) {
	live := j.read(j.up, where)
	if live == nil || live.shows() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(j.ctx, harness.Patience)
	defer cancel()
	for pace := rate.NewLimiter(100, 1); ; {
		var seen *object
		j.ledger.with(func() { seen = j.ledger.unitOf(where, live).seen })
		if seen != nil && seen.revision() >= live.revision() {
			return
		}
		if err := pace.Wait(ctx); err != nil {
			j.trouble(err)
			return
		}
	}
}

// choice checks that a Placement's choice follows the Placement's latest spec.
func (a *audit) choice(where slot, unit *object) {
	p := unit.place()
	spec := a.ledger.policy(p.label)
	weight := 0
	if spec.mode == api.ModeSplit {
		weight = spec.weight(a.target)
	}
	switch {
	case !spec.exists() || unit.finished():
	case p.blocked() || slices.Contains(p.Lost, a.target):
		a.find(notChosen, where, "%s has %q", p.label, p)
	case p.Has(a.target) && spec.ousts(a.target, p):
		a.find(oustedStays, where, "%s is %v, and has %q", p.label, spec, p)
	case spec.mode == api.ModeOne || where.kind.runsOnce() || spec.weight(a.target) == 0:
	case !syncs(a.target, where.kind):
		if p.Has(a.target) {
			a.find(shareWasted, where, "%s has %q", p.label, p)
		}
	case !p.Has(a.target):
		if a.target != south { // South need not join a Namespace that has kinds which it does not sync.
			a.find(notChosen, where, "%s has %q", p.label, p)
		}
	case !slices.Contains(p.Members, placement.Member{Name: a.target, Weight: weight}):
		a.find(weightsStale, where, "%s is %v, and has %q", p.label, spec, p)
	}
}
