//go:build soak

package model

import (
	"fmt"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
)

// This file gives a case to each rule on overlap, on going back, and on stages.

// setHealth also brings the copies that the ward has into that state.
func (w *world) setHealth(target, namespace string, state health) {
	w.ledger.with(func() { w.ledger.ill[ward{target, namespace}] = state })
	for i := range slotsPerKind {
		where := slot{deployments, namespace, slotName(i)}
		w.await("the copy has its status", func() bool {
			copied := w.judge.read(w.cluster(target), where)
			return copied == nil || copied.deleting() || w.run(w.cluster(target), where, copied) == nil
		})
	}
}

func (w *world) choose(label, mode string, targets ...string) {
	p := policies[label]
	p.mode, p.groups = mode, []group{{targets, 1}}
	must(w.t, w.setPolicy(label, p))
}

func (w *world) runsIn(target string, where slot) bool {
	copied := w.judge.read(w.cluster(target), where)
	return copied != nil && !copied.deleting()
}

// overlappingRound moves a ready Deployment to and fro, and kills each of the two agents at each moment of a move.
func (w *world) overlappingRound(script) {
	where, from, to := slot{deployments, gapless, slotName(1)}, east, west
	w.choose("@moving", api.ModeOne, from)
	w.addNamespace(gapless, "@moving")
	must(w.t, w.stepAt(where).createWith(unlabelled))
	for _, at := range moments {
		for _, killsOld := range []bool{false, true} {
			w.mustSettle()
			w.setHealth(to, gapless, slow)
			w.lay(&ambush{moment: at, killsOld: killsOld, namespace: gapless, from: from})
			w.choose("@moving", api.ModeOne, to)
			w.await("the new cluster has a copy", func() bool { return w.runsIn(to, where) })
			time.Sleep(time.Second)
			if len(w.judge.found()) > 0 {
				return
			}
			w.setHealth(to, gapless, well)
			w.await(fmt.Sprintf("the move reaches the moment %q", at), func() bool { return !w.liesInWait(at) })
			from, to = to, from
		}
	}
}

// stoppingRound moves what must not overlap: a Deployment that does not surge, and one under a Placement that forbids it.
func (w *world) stoppingRound(script) {
	labels := map[slot]string{{deployments, "stopping", slotName(2)}: "@moving", {deployments, "stopping", slotName(1)}: "@never"}
	w.addNamespace("stopping", unlabelled)
	for where, label := range labels {
		w.choose(label, api.ModeOne, east)
		must(w.t, w.stepAt(where).createWith(label))
	}
	w.mustSettle()
	for _, label := range labels {
		w.choose(label, api.ModeOne, west)
	}
	time.Sleep(temptation)
}

// failingRound moves Deployments to a cluster in which they fail, with and without overlap.
func (w *world) failingRound(script) {
	for _, label := range []string{"@moving", "@never"} {
		where := slot{deployments, "failing-" + label[1:], slotName(1)}
		w.choose(label, api.ModeOne, east)
		w.addNamespace(where.namespace, label)
		must(w.t, w.stepAt(where).createWith(unlabelled))
		w.mustSettle()
		w.setHealth(west, where.namespace, failing)
		w.choose(label, api.ModeOne, west)
		if !w.within(w.patience, func() bool {
			return w.judge.read(w.up, where.home()).returned() != "" && w.runsIn(east, where) && !w.runsIn(west, where)
		}) {
			w.judge.find(notSentBack, where, "under %s", label)
			return
		}
		w.setHealth(west, where.namespace, well)
	}
}

// sharingRound lets a cluster join a Split, whose Pods are slow.
func (w *world) sharingRound(script) {
	where := slot{deployments, "sharing", slotName(1)}
	w.choose("@moving", api.ModeSplit, east)
	w.addNamespace(where.namespace, "@moving")
	w.createWithReplicas(where, unlabelled, 4)
	w.mustSettle()
	w.setHealth(north, where.namespace, slow)
	w.choose("@moving", api.ModeSplit, east, north)
	w.await("north has a copy", func() bool { return w.runsIn(north, where) })
	for _, target := range []string{east, north} {
		w.restartAgent(target)
	}
	time.Sleep(temptation)
	if kept := w.judge.read(w.cluster(east), where).number(".spec.replicas"); kept != 4 {
		w.judge.find(sharesGivenEarly, where, "east keeps %d of 4", kept)
	}
	w.setHealth(north, where.namespace, well)
}

// stagedRound releases a bad edit, and kills each agent while that is halted. The canary's is then away for a while.
func (w *world) stagedRound(script) {
	for w.tally.steps++; !isBad(w.tally.steps); {
		w.tally.steps++
	}
	where := slot{deployments, "staged", slotName(1)}
	w.addNamespace(where.namespace, "@staged")
	must(w.t, w.stepAt(where).createWith(unlabelled))
	w.mustSettle()
	time.Sleep(inFlight)
	w.agentOf(canary).Stop()
	must(w.t, w.stepAt(where).edit(nil, nil))
	time.Sleep(temptation)
	must(w.t, w.agentOf(canary).Start())
	for _, target := range fullTargets {
		time.Sleep(temptation / 2)
		w.restartAgent(target)
	}
	time.Sleep(temptation)
}

func (w *world) restartAgent(target string) {
	w.killing.Lock()
	defer w.killing.Unlock()
	w.kill(target, nil)
}
