package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/harness"
)

// This file has the rules for what the agents choose for a Placement. The other rules then take a choice for an order.

// unitChanged notes a Namespace's or an original's choice, and holds it against the one before.
func (j *judge) unitChanged(where slot, o *object) {
	j.ledger.Lock()
	defer j.ledger.Unlock()
	u := j.ledger.unitOf(where, o)
	before := u.seen
	u.seen = o
	choice := o.choice()
	if o.label() == unlabelled {
		choice = cmp.Or(o.GetAnnotations()[api.AnnotationStays], choice)
	}
	if last := &u.choice[len(u.choice)-1]; last.label != choice {
		last.over = time.Now()
		u.choice = append(u.choice, period{label: choice})
	}
	if before == nil || before.label() != o.label() {
		return
	}
	was, is := before.place(), o.place()
	single := policies[is.label].mode == api.ModeOne || where.kind.runsOnce()
	// A first choice starts from where the unit runs, which may be several clusters.
	if single && len(was.Members) > 0 && len(is.Members) > len(was.Members) {
		j.find(chosenTwice, where, "%s went from %s to %s", is.label, was, is)
	}
	for _, target := range slices.DeleteFunc(was.Names(), is.Has) {
		if broken := j.leaving(where, o, target, single && was.several()); broken != "" {
			j.find(broken, where, "%s went from %s to %s", is.label, was, is)
		}
	}
}

// leaving returns the rule that the end of a choice breaks, if any. A surplus cluster is one of several, where there should be one.
func (j *judge) leaving(where slot, o *object, target string, surplus bool) rule {
	now, l := time.Now(), j.ledger
	silence := l.partition.silence(target, now.Add(-staleness))
	excused := surplus || l.drainedLately(target)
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

// choice checks that a Placement's choice is complete.
func (a *audit) choice(where slot, unit *object) {
	p := unit.place()
	switch mode := policies[p.label].mode; {
	case mode == "" || unit.finished():
	case slices.Contains(p.Lost, a.target) && a.holds(cmp.Or(where.namespace, where.name), []kind{jobs, pods}): // It lets go when those have finished.
	case p.blocked() || slices.Contains(p.Lost, a.target):
		a.find(notChosen, where, "%s has %q", p.label, p)
	case mode == api.ModeOne || where.kind.runsOnce():
	case !p.Has(a.target) || p.Splits() != (mode == api.ModeSplit):
		a.find(notChosen, where, "%s has %q", p.label, p)
	}
}
