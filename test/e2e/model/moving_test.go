//go:build soak

package model

import (
	"fmt"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
)

// This file gives a case to each rule on moves that must happen, and on what a Placement must choose.

// unacceptedRound labels a Namespace for a cluster whose agent has just died, and whose heartbeat is therefore still fresh.
func (w *world) unacceptedRound(script) {
	where := slot{deployments, "unaccepted", slotName(1)}
	w.addNamespace(where.namespace, east)
	must(w.t, w.stepAt(where).createWith(unlabelled))
	w.mustSettle()

	w.agentOf(west).Stop()
	w.labelNamespace(where.namespace, west)
	time.Sleep(temptation)
	if copied := w.judge.read(w.cluster(east), where); copied == nil || copied.deleting() {
		w.judge.find(stoppedUnaccepted, where, "east stopped it while west's agent was away")
	}
	must(w.t, w.agentOf(west).Start())
}

// ambushedRound moves a Namespace to and fro, and kills each of the two agents at each moment of a move. Where the move has
// started, it also cordons the new cluster meanwhile, so that an agent which had forgotten the move would not make it again.
func (w *world) ambushedRound(script) {
	where := slot{deployments, "ambushed", slotName(1)}
	from, to := east, west
	w.addNamespace(where.namespace, from)
	must(w.t, w.stepAt(where).createWith(unlabelled))
	w.mustSettle()
	for _, at := range []moment{started, stopping, released, asked, accepted} {
		for _, killsOld := range []bool{false, true} {
			w.await("the last move is over", func() bool { return len(w.judge.read(w.up, where.home()).moves()) == 0 })
			// The move waits for this Pod to stop, which leaves the kill time to land.
			if err := onCopy(step.startPod)(w.stepAt(where)); !moot(err) {
				must(w.t, err)
			}
			a := &ambush{moment: at, killsOld: killsOld, namespace: where.namespace, from: from}
			if at != asked && at != accepted {
				a.meanwhile = func() { w.judge.trouble(w.setSwitch(to, "unschedulable", true)) }
			}
			w.lay(a)
			w.labelNamespace(where.namespace, to)
			w.await(fmt.Sprintf("the move reaches the moment %q", at), func() bool { return !w.liesInWait(at) })
			arrived := w.within(w.patience, func() bool {
				return w.judge.read(w.cluster(to), where) != nil && w.judge.read(w.cluster(from), where) == nil
			})
			if !arrived {
				w.judge.find(moveForgotten, where, "after a kill at the moment %q, of the old cluster's agent: %t", at, killsOld)
			}
			must(w.t, w.setSwitch(to, "unschedulable", false))
			if !arrived {
				return
			}
			from, to = to, from
		}
	}
}

// choosingRound puts Deployments under each mode. One Namespace is labelled while it is empty, so that south is chosen for it,
// although south cannot run the Deployment that comes later.
func (w *world) choosingRound(script) {
	shared := slot{deployments, "mixed", slotName(1)}
	w.addNamespace(shared.namespace, "@split")
	if !w.within(w.patience, func() bool { return w.judge.read(w.up, shared.home()).place().Has(south) }) {
		w.judge.find(notChosen, shared.home(), "south is not chosen for an empty Namespace")
	}
	w.createWithReplicas(shared, unlabelled, 4)

	w.addNamespace("modes", unlabelled)
	for i, label := range []string{"@one", "@each", "@split"} {
		w.createWithReplicas(slot{deployments, "modes", slotName(i + 1)}, label, 3)
	}
}

// editedRound changes the weights of one Placement and the clusters of another, under Deployments that have come to rest.
func (w *world) editedRound(script) {
	must(w.t, w.setPolicy("@edited", policy{mode: api.ModeSplit, groups: fullGroups}))
	must(w.t, w.setPolicy("@edited-too", policy{mode: api.ModeOne, groups: []group{{[]string{north}, 1}}}))
	w.addNamespace("edits", unlabelled)
	for i, label := range editedPlacements {
		w.createWithReplicas(slot{deployments, "edits", slotName(i + 1)}, label, 4)
	}
	w.mustSettle()

	must(w.t, w.setPolicy("@edited-too", policy{}))
	time.Sleep(temptation)
	must(w.t, w.setPolicy("@edited-too", policy{mode: api.ModeOne, groups: []group{{[]string{west}, 1}}}))
	must(w.t, w.setPolicy("@edited", policy{mode: api.ModeSplit, groups: []group{{[]string{east}, 3}, {[]string{north, west}, 1}}}))
}

// createWithReplicas takes up to 4.
func (w *world) createWithReplicas(where slot, label string, replicas int) {
	must(w.t, w.stepAt(where).createWith(label))
	must(w.t, w.up.patch(where, deployments.edit(replicas)))
}
