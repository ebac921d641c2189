//go:build soak

package model

import (
	"math"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// This file cuts north off from kcp for longer than failoverAfter, while the operations go on.

// failoverPatience is how long after failoverAfter the agents may take. It covers a survivor's early kill, and a busy machine.
const failoverPatience = time.Minute

// resident is in north when the cut begins, and no operation touches it. The other objects seldom keep a label for so long.
type resident struct {
	slot
	namespaceLabel, label string
	failsOver             bool
}

var residents = []resident{
	{slot{deployments, "failover", slotName(1)}, "@failover", unlabelled, true},
	{slot{jobs, "failover", slotName(1)}, "@failover", unlabelled, false},
	{slot{deployments, "fenced", slotName(1)}, "@fenced", unlabelled, true},
	{slot{deployments, "split", slotName(1)}, "@split-failover", unlabelled, true},
	{slot{deployments, "patient", slotName(1)}, "@one", unlabelled, false},
	{slot{deployments, "data", slotName(1)}, "@fenced", unlabelled, false},
	{slot{claims, "data", slotName(1)}, "@fenced", unlabelled, false},
	{slot{deployments, "loose", slotName(1)}, unlabelled, "@fenced", true},
	{slot{jobs, "loose", slotName(1)}, unlabelled, "@fenced", false},
	{slot{pods, "loose", slotName(1)}, unlabelled, "@failover", false},
}

// partitionedRound lasts until the residents have failed over, and north has come back and removed their copies.
func (w *world) partitionedRound(s script) {
	cluster, upstream := w.cluster(north), w.agentOf(north).wires[0]
	w.seatResidents(cluster)
	target, err := w.up.get(slot{kind: syncTargets, name: north})
	must(w.t, err)
	heard, err := time.Parse(time.RFC3339, target.Field(".status.lastHeartbeatTime"))
	must(w.t, err)
	w.ledger.with(func() { w.ledger.partition = partition{target: north, began: time.Now(), heard: heard} })
	upstream.cut(time.Hour)
	w.tally.partitions++
	w.note("fault: cut north from kcp until further notice")

	w.playUntil(s, failoverAfter+failoverPatience, notFailedOver, func(r resident) bool {
		return slices.Contains(w.decider(r).place().Lost, north) &&
			slices.ContainsFunc(w.clusters, func(other *server) bool { return other != cluster && w.judge.read(other, r.slot) != nil })
	})

	w.ledger.with(func() { w.ledger.partition.ended = time.Now() })
	upstream.mend()
	w.note("fault: north reaches kcp again")
	w.playUntil(s, w.patience, lostCopyStays, func(r resident) bool {
		// Under Split, north joins again once it has let go.
		return w.decider(r).place().Has(north) || w.judge.read(cluster, r.slot) == nil
	})
}

// seatResidents places them by a target label first: a Job or Pod by itself would go to any cluster with room.
func (w *world) seatResidents(cluster *server) {
	for _, r := range residents {
		if !w.uses(r.namespace) {
			w.addNamespace(r.namespace, north)
		}
		must(w.t, w.up.create(r.slot, r.manifest(w.ledger.begin(r.slot, unlabelled), unlabelled)))
	}
	w.mustSettle()
	for _, r := range residents {
		if r.kind == claims {
			must(w.t, step{world: w, slot: r.slot}.bind(cluster, w.judge.read(cluster, r.slot)))
		}
		if r.label != unlabelled {
			must(w.t, w.relabel(r.slot, &w.ledger.latest[r.slot].unit, r.label))
		}
	}
	for _, r := range residents {
		w.labelNamespace(r.namespace, r.namespaceLabel)
	}
	w.mustSettle()
	// The judge excuses a fence or a pin that is younger than this when the cut begins.
	time.Sleep(inFlight)
}

// decider returns the object whose label places a resident.
func (w *world) decider(r resident) *object {
	where := r.slot
	if r.label == unlabelled {
		where = r.home()
	}
	o, err := w.up.get(where)
	must(w.t, err)
	return o
}

// playUntil goes on with the operations until each resident that fails over is done. One that is late breaks the rule.
func (w *world) playUntil(s script, limit time.Duration, broken rule, done func(resident) bool) {
	waiting := slices.DeleteFunc(slices.Clone(residents), func(r resident) bool { return !r.failsOver })
	deadline, looks, enough := time.Now().Add(limit), rate.NewLimiter(1, 1), s.enough
	s.operations = math.MaxInt32
	s.enough = func() bool {
		if looks.Allow() {
			waiting = slices.DeleteFunc(waiting, done)
		}
		return len(waiting) == 0 || time.Now().After(deadline) || enough != nil && enough()
	}
	w.play(s)
	for _, r := range waiting {
		if time.Now().After(deadline) {
			w.judge.find(broken, r.slot, "after %s", limit)
		}
	}
}

// mend ends a cut before its time.
func (w *wire) mend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.downUntil = time.Time{}
}
