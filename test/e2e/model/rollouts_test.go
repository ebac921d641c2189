package model

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
)

// This file has the rules for moves that overlap or go back, and for stages.

// gapless is a Namespace whose Deployments must always have a ready Pod somewhere.
const gapless = "gapless"

// canary is the first stage of the Placement @staged.
const canary = west

func (o *object) returned() string { return o.GetAnnotations()[api.AnnotationReturned] }

// returnMark starts a choice that stands in for a target label, as "<west east" does for one that has gone back from west to east.
const returnMark = "<"

// returnedChoice returns such a choice, or nothing.
func (o *object) returnedChoice() string {
	var returns []struct{ From, To string }
	_ = json.Unmarshal([]byte(o.returned()), &returns) // Most have none.
	for _, r := range returns {
		if r.From == o.label() {
			return returnMark + r.From + " " + r.To
		}
	}
	return ""
}

// surges reports whether the slot's Deployments may run in two clusters during a move.
func (s slot) surges() bool { return s.fansOut() && s.name != slotName(2) }

// mayHaveOverlapped reports whether an original has ever been in a move that was free to overlap.
func (l *ledger) mayHaveOverlapped(original *life) bool {
	moves := slices.Concat(append(original.moves.since(original.began), l.namespaces[original.slot.namespace].moves.since(original.began)...)...)
	allows := func(p place) bool {
		spec, known := policies[p.label]
		return known && !spec.fence && !spec.neverOverlaps
	}
	return original.slot.surges() && slices.ContainsFunc(moves, func(m move) bool { return m.Overlap }) && slices.ContainsFunc(l.placesSince(original, original.began), allows)
}

// checkGap is for a copy that has begun to go.
func (j *judge) checkGap(cluster *server, where slot, o *object) {
	if where.namespace != gapless || o.number(".status.readyReplicas") == 0 {
		return
	}
	served := slices.ContainsFunc(j.clusters, func(other *server) bool {
		copied := j.read(other, where)
		return other != cluster && copied != nil && copied.number(".status.readyReplicas") > 0
	})
	j.ledger.Lock()
	defer j.ledger.Unlock()
	if !served && !j.ledger.lives[o.life()].deleted {
		j.find(gap, where, "it stopped in %s", cluster.target)
	}
}

// checkStage is for a copy that has got another edit. A bad one may reach only the canary, for as long as that is chosen and heard.
func (j *judge) checkStage(cluster *server, where slot, o *object) {
	if !where.fansOut() || !isBad(o.edit()) || cluster.target == canary {
		return
	}
	j.catchUp(where)
	j.catchUp(where.home())
	j.ledger.Lock()
	defer j.ledger.Unlock()
	l, since := j.ledger.lives[o.life()], j.ledger.edited[o.edit()].Add(-inFlight)
	unguarded := slices.ContainsFunc(j.ledger.placesSince(l, since), func(p place) bool { return !policies[p.label].staged || !p.Has(canary) })
	if !unguarded && !l.restored && j.ledger.partition.silence(canary, since.Add(-staleness)) == 0 && !j.ledger.outage.within(staleness, time.Now()) {
		j.find(stageSkipped, where, "the edit %d reached %s", o.edit(), cluster.target)
	}
}
