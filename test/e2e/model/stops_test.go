package model

import (
	"slices"
	"time"
)

// This file has the rules for a copy that goes, or that is given up.

// fenceAfter is the least silence after which a fence stops a workload: 45 s before a failover.
const fenceAfter = failoverAfter - 45*time.Second

// copyWent looks for the order. The copy's creation time is rounded down, which can only widen the search.
func (j *judge) copyWent(cluster *server, where slot, o *object) {
	went, made := time.Now(), o.GetCreationTimestamp().Time
	needed := where.kind.isDependency() && j.named(cluster, where, o)
	if where.kind.isWorkload() {
		j.catchUp(where)
		j.catchUp(where.home())
	}
	j.ledger.Lock()
	defer j.ledger.Unlock()
	l := j.ledger.lives[o.life()]
	places := j.ledger.placesSince(l, made)
	ordered := where.kind != claims && !needed && slices.ContainsFunc(places, func(p place) bool { return p.sendsAway(where, cluster.target) })
	var broken rule
	switch {
	case l.deleted && (!l.backingUp || where.kind == pods) || j.ledger.removed.Has(o.GetUID()):
	case where.kind == claims && !l.deleted:
		broken = claimDeleted
	case j.keptWithData(l, cluster.target, made, went):
		broken = tornApart
	case j.fenced(l, cluster.target, places, went):
	case ordered:
		broken = j.moveFault(l, cluster.target, places, made)
	case l.deleted && slices.ContainsFunc(places, place.stays): // Promise 8 does not keep what has been deleted.
	case l.deleted:
		broken = backupCutShort
	case l.awaitsAdoption:
		broken = notAdopted
	case l.unguarded:
		if went.Sub(l.vanished) < orphanGrace && j.ledger.latest[where] == l {
			broken = sweptEarly
		}
	case slices.ContainsFunc(places, func(p place) bool { return p.label == unlabelled }):
		broken = unlabelledStopped
	case slices.ContainsFunc(places, place.blocked):
		broken = blockedStopped
	case j.ledger.drainedLately(cluster.target):
		broken = drainStopped
	default:
		broken = stopped
	}
	if broken != "" {
		j.find(broken, where, "life %d in %s", o.life(), cluster.target)
	}
}

// moveFault returns the rule that is broken when a copy goes which has been ordered to leave, if any.
func (j *judge) moveFault(l *life, target string, places []place, made time.Time) rule {
	_, moved := j.ledger.startedMove(l, target, made)
	switch {
	case l.deleted || l.unguarded || l.restored:
	case l.slot.kind.runsOnce() && j.ledger.pins(l, target, time.Now()):
		return runCutShort
	case !moved && needsMove(l.slot, target, places) && !j.ledger.outage.within(inFlight, time.Now()):
		return stoppedUnaccepted
	}
	return ""
}

// sendsAway reports whether a place is an order to leave the target. Of several clusters, a Deployment may go to that of its claim.
func (p place) sendsAway(where slot, target string) bool {
	if where.kind.isDependency() {
		return !p.blocked() && !p.Has(target)
	}
	return !p.stays() && !p.Has(target) || p.several() && where.kind == deployments && !where.fansOut()
}

// keptWithData reports whether a workload has always followed its Namespace's label, and that a bound claim pins the Namespace.
func (j *judge) keptWithData(l *life, target string, made, went time.Time) bool {
	return (l.slot.fansOut() || l.slot.kind.runsOnce()) && !l.deleted && !l.unguarded && l.labelledOnly(made, unlabelled) &&
		j.ledger.pinned(l.slot.home(), target, went, claims)
}

// fenced reports whether a fence may have stopped a Deployment. It spares what cannot fail over.
func (j *judge) fenced(l *life, target string, places []place, went time.Time) bool {
	silence := j.ledger.partition.silence(target, went.Add(-staleness))
	if o := j.ledger.outage; o.ofKCP && o.within(staleness, went) {
		silence = max(silence, went.Sub(o.began)+staleness) // The last heartbeat was earlier.
	}
	due := silence > fenceAfter-inFlight || silence > 0 && j.ledger.partition.restarted
	return due && l.slot.kind == deployments && slices.ContainsFunc(places, func(p place) bool { return policies[p.label].fence })
}

func (j *judge) claimRetained(cluster *server, where slot, o *object) {
	j.ledger.Lock()
	defer j.ledger.Unlock()
	if j.ledger.pins(j.ledger.lives[o.life()], cluster.target, time.Now()) {
		j.find(dataLeft, where, "life %d in %s", o.life(), cluster.target)
	}
}

// named reports whether a Deployment that names the dependency was in the cluster before it went, and still is.
func (j *judge) named(cluster *server, where slot, dependency *object) bool {
	user := j.read(cluster, where.of(deployments))
	if user == nil || user.deleting() {
		return false
	}
	j.ledger.Lock()
	defer j.ledger.Unlock()
	known := j.seen[user.GetUID()]
	return known != nil && known.first.revision() < dependency.revision()
}
