package model

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
)

// This file has the rules for the steps of a move, which the agents store on the unit that moves.

// move is one cluster's part in leaving a unit. The model reads the stored form by itself, so as to share no fault with the agent.
type move struct {
	From, To string
	Phase    moment
	Overlap  bool
}

// moment is a point in the course of a move.
type moment string

const (
	// These are the phases that the agents store.
	asked    moment = "Asked"
	accepted moment = "Accepted"
	started  moment = "Started"
	ready    moment = "Ready"
	// stopping is when the deletion of a copy begins, and released when the old cluster takes its finalizer off the original.
	stopping moment = "stopping"
	released moment = "released"
)

var moments = []moment{asked, accepted, started, ready, stopping, released}

// moves takes a nil object for one that has none.
func (o *object) moves() (moves []move) {
	if o != nil {
		_ = json.Unmarshal([]byte(o.GetAnnotations()[api.AnnotationMoves]), &moves) // Without moves, nothing may be stopped.
	}
	return moves
}

func (o *object) hasReached(from, to string, phase moment) bool {
	return slices.ContainsFunc(o.moves(), func(m move) bool { return m.From == from && m.To == to && m.Phase == phase })
}

// newSteps returns the moves that have reached another phase between two versions of a unit.
func newSteps(before, after *object) []move {
	return slices.DeleteFunc(after.moves(), func(m move) bool { return before.hasReached(m.From, m.To, m.Phase) })
}

// movesChanged holds each move that starts against the version before. The caller holds the ledger's lock.
func (j *judge) movesChanged(where slot, before, after *object) {
	now := time.Now()
	for _, m := range newSteps(before, after) {
		switch {
		case m.Phase != started:
		case j.ledger.outage.within(inFlight, now): // The watch may have missed a version.
		case !before.hasReached(m.From, m.To, accepted):
			j.find(stoppedUnaccepted, where, "the moves went from %v to %v", before.moves(), after.moves())
		case j.ledger.pinned(where, m.From, now, jobs, pods):
			j.find(leftRunning, where, "the move %v started", m)
		}
	}
}

// startedMove returns a move from the target that an original or its Namespace has had in the phase Started since then.
func (l *ledger) startedMove(original *life, target string, since time.Time) (move, bool) {
	all := slices.Concat(append(original.moves.since(since), l.namespaces[original.slot.namespace].moves.since(since)...)...)
	if i := slices.IndexFunc(all, func(m move) bool { return m.From == target && (m.Phase == started || m.Phase == ready) }); i >= 0 {
		return all[i], true
	}
	return move{}, false
}

// needsMove reports whether nothing but a label for another cluster has sent a workload away. An empty label needs no move, and
// the end of a Placement's choice is judged when it is written.
func needsMove(where slot, target string, places []place) bool {
	return where.kind.isWorkload() && !slices.ContainsFunc(places, func(p place) bool {
		return p.sendsAway(where, target) && (p.label == "" || p.chosen() || len(p.Lost) > 0)
	})
}

// moves checks that no move is left half done. One that the new cluster has refused stays on record.
func (a *audit) moves(where slot, unit *object) {
	for _, m := range unit.moves() {
		if m.From == a.target && m.Phase != asked {
			a.find(moveUnfinished, where, "it still has the move %v", m)
		}
	}
}
