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
	case ordered || j.fenced(l, cluster.target, places, went):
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

// sendsAway reports whether a place is an order to leave the target. Of several clusters, a Deployment may go to that of its claim.
func (p place) sendsAway(where slot, target string) bool {
	if where.kind.isDependency() {
		return !p.blocked() && !p.Has(target)
	}
	return !p.stays() && !p.Has(target) || p.several() && where.kind == deployments && !where.fansOut()
}

// keptWithData reports whether a workload has always followed its Namespace's label, and that a bound claim pins the Namespace.
func (j *judge) keptWithData(l *life, target string, made, went time.Time) bool {
	return (l.slot.fansOut() || l.slot.kind.runsOnce()) && !l.deleted && !l.unguarded && l.label.only(made, unlabelled) &&
		j.ledger.pinned(l.slot.home(), target, went, claims)
}

// fenced reports whether a fence may have stopped a Deployment. It spares what cannot fail over.
func (j *judge) fenced(l *life, target string, places []place, went time.Time) bool {
	silence := j.ledger.partition.silence(target, went.Add(-staleness))
	if o := j.ledger.outage; o.ofKCP && o.within(staleness, went) {
		silence = max(silence, went.Sub(o.began)+staleness) // The last heartbeat was earlier.
	}
	return l.slot.kind == deployments && slices.ContainsFunc(places, func(p place) bool { return policies[p.label].fence }) && silence > fenceAfter-inFlight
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
