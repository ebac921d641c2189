package model

import (
	"math/rand/v2"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/kcp-syncer/syncer/internal/api"
)

// This file kills agents in the middle of moves. A move is over within moments, so a kill at a random time would seldom hit one.

// ambush kills an agent as soon as a watch shows that a move has reached a moment.
type ambush struct {
	moment moment
	// killsOld picks the agent of the cluster that the unit leaves, and not that of the cluster which it goes to.
	killsOld bool
	// namespace and from, if set, let only that Namespace's moves from that cluster count.
	namespace, from string
	// meanwhile, if set, runs while the agent is dead.
	meanwhile func()
}

func randomAmbush(random *rand.Rand) *ambush {
	return &ambush{moment: pick(random, moments...), killsOld: random.IntN(2) == 0}
}

// lay replaces the ambush that lies in wait. After lay(nil), only the driver stops and starts agents.
func (w *world) lay(a *ambush) {
	w.killing.Lock()
	defer w.killing.Unlock()
	w.ambush = a
}

func (w *world) liesInWait(at moment) bool {
	w.killing.Lock()
	defer w.killing.Unlock()
	return w.ambush != nil && w.ambush.moment == at
}

// reached springs the ambush if it waits for this moment of this move.
func (w *world) reached(at moment, namespace string, m move) {
	w.killing.Lock()
	defer w.killing.Unlock()
	a := w.ambush
	if a == nil || a.moment != at || a.namespace != "" && (a.namespace != namespace || a.from != m.From) {
		return
	}
	victim := m.To
	if a.killsOld {
		victim = m.From
	}
	if !slices.Contains(targets, victim) || !w.mayKill() {
		return
	}
	w.ambush = nil
	w.tally.ambushes[at]++
	w.kill(victim, a.meanwhile)
	w.note("fault: that was at the moment %q of the move from %s to %s in %s", at, m.From, m.To, namespace)
}

// unitMoved looks for the moments that the workspace shows. before is nil for a new unit.
func (w *world) unitMoved(where slot, before, after *object) {
	for _, m := range newSteps(before, after) {
		w.reached(m.Phase, where.namespaceOrOwn(), m)
	}
	if before == nil || !where.kind.isWorkload() {
		return
	}
	for _, target := range slices.DeleteFunc(api.Holders(before.GetFinalizers()), after.heldBy) {
		w.workloadLeft(released, target, where, after)
	}
}

// copyMoved looks for the moment that a cluster shows.
func (w *world) copyMoved(cluster *server, where slot, change watch.EventType, o *object) {
	if where.kind.isWorkload() && !o.isChild() && (o.deleting() || change == watch.Deleted) {
		w.workloadLeft(stopping, cluster.target, where, o)
	}
}

func (w *world) workloadLeft(at moment, target string, where slot, o *object) {
	if !w.liesInWait(at) {
		return
	}
	w.judge.catchUp(where.home())
	var m move
	var moving bool
	w.ledger.with(func() { m, moving = w.ledger.startedMove(w.ledger.lives[o.life()], target, time.Now().Add(-inFlight)) })
	if moving {
		w.reached(at, where.namespace, m)
	}
}

// earlyInPartition is for how long agents are killed once a partition has begun. A survivor that restarts counts the silence
// anew, and a fence takes an agent that keeps running, so later kills would put the failover off for ever.
const earlyInPartition = 15 * time.Second

func (w *world) mayKill() bool {
	w.ledger.Lock()
	defer w.ledger.Unlock()
	return !w.ledger.partition.lasts() || time.Since(w.ledger.partition.began) < earlyInPartition
}

// kill ends an agent with SIGKILL and starts it again. The caller holds w.killing.
func (w *world) kill(target string, meanwhile func()) {
	w.agentOf(target).Stop()
	w.tally.kills++
	w.note("fault: kill %s", target)
	w.ledger.with(func() {
		if w.ledger.partition.isolates(target) {
			w.ledger.partition.restarted = true
		}
	})
	if meanwhile != nil {
		meanwhile()
	}
	w.judge.trouble(w.agentOf(target).Start())
}

func (w *world) kills() int {
	w.killing.Lock()
	defer w.killing.Unlock()
	return w.tally.kills
}
