//go:build soak

package model

import (
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/test/harness"
)

// This file restores kcp from a backup, after the agents have carried out many orders that the backup lacks.

// No random operation touches these. After the backup, the first moves from east to west with its Namespace, and the others are
// edited. So each of the agents has carried out an order that is lost, and must pause.
var (
	traveller = slot{deployments, "travelling", slotName(1)}
	edited    = slot{deployments, "edited", slotName(1)}
	annotated = slot{jobs, "annotated", slotName(1)}
)

// restoredRound has the agents of east and south run through the restore, and north's start again with kcp. West's agent stays away
// until the others have been resumed, although it still runs what east is told to start.
func (w *world) restoredRound(s script) {
	for where, target := range map[slot]string{traveller: east, edited: north, annotated: south} {
		w.addNamespace(where.namespace, target)
		must(w.t, w.stepAt(where).createWith(unlabelled))
	}
	w.play(s)
	w.mustSettle()
	backedUp, ledger := w.snapshotOf(w.up), w.ledger.copyOfLives()
	specs := map[string]policy{}
	for _, label := range editedPlacements {
		specs[label] = w.ledger.policy(label)
	}
	backup, err := w.kcp.Backup()
	must(w.t, err)
	w.note("fault: back kcp up")

	w.labelNamespace(traveller.namespace, west)
	must(w.t, w.up.patch(edited, deployments.edit(w.tally.steps+1)))
	must(w.t, w.up.patch(annotated, jobs.edit(w.tally.steps+1)))
	w.play(s)
	w.mustSettle()
	latest, before := w.snapshotOf(w.up), map[string]snapshot{}
	for _, cluster := range w.clusters {
		before[cluster.target] = w.snapshotOf(cluster)
	}

	w.tally.restores++
	w.note("fault: restore kcp")
	w.agentOf(west).Stop()
	w.agentOf(north).Stop()
	w.outage(w.up, func() {
		w.kcp.Stop()
		w.ledger.rewind(ledger, specs, backedUp, latest)
	}, func() { must(w.t, w.kcp.Restore(backup)) })
	must(w.t, w.agentOf(north).Start())
	w.resume(before, east, north, south)
	time.Sleep(temptation)
	must(w.t, w.agentOf(west).Start())
	w.resume(before, west)
}

// resume plays the administrator, once the agents have paused and have had time to change their clusters all the same.
func (w *world) resume(before map[string]snapshot, paused ...string) {
	for _, target := range paused {
		if !w.within(w.patience, func() bool {
			o, err := w.up.get(slot{kind: syncTargets, name: target})
			return err == nil && o.Field(".spec.paused") == "true" && harness.Condition("Restored", "True")(o.Object) == nil
		}) {
			w.judge.find(notPaused, slot{kind: syncTargets, name: target}, "after %s", w.patience)
			return
		}
	}
	time.Sleep(temptation)
	for _, target := range paused {
		was, is := before[target].states(), w.snapshotOf(w.cluster(target)).states()
		for where := range sets.KeySet(was).Union(sets.KeySet(is)) {
			if was[where] != is[where] {
				w.judge.find(changedWhilePaused, where, "in %s, from %q to %q", target, was[where], is[where])
			}
		}
	}
	for _, target := range paused {
		must(w.t, w.setSwitch(target, "paused", false))
	}
}

// states has all that an order can change about each copy and child.
func (s snapshot) states() map[slot]string {
	states := map[slot]string{}
	for where, o := range s {
		if o.life() != 0 {
			states[where] = fmt.Sprint(o.GetUID(), " ", o.life(), o.deleting(), o.retained(), o.content(), o.Field(".spec.replicas"))
		}
	}
	return states
}

func (w *world) snapshotOf(s *server) snapshot {
	all, err := s.snapshot()
	must(w.t, err)
	return all
}

func (l *ledger) copyOfLives() map[int]life {
	l.Lock()
	defer l.Unlock()
	lives := map[int]life{}
	for id, each := range l.lives {
		copied := *each
		copied.copies = maps.Clone(each.copies)
		lives[id] = copied
	}
	return lives
}

// rewind takes the backup's state for a new order. It needs the lives, the Placements and the workspace as they were at the
// backup, and the workspace as it was last.
func (l *ledger) rewind(lives map[int]life, specs map[string]policy, backedUp, latest snapshot) {
	l.Lock()
	defer l.Unlock()
	for label, spec := range specs {
		history := l.policies[label]
		history.set(spec)
		l.policies[label] = history
	}
	for name, namespace := range l.namespaces {
		namespace.rewind(backedUp[slot{kind: namespaces, name: name}])
	}
	for id, each := range l.lives {
		was, is := backedUp[each.slot].ofLife(id), latest[each.slot].ofLife(id)
		switch {
		case was == nil && is == nil:
		case was == nil:
			each.restored, each.vanished, each.unguarded, each.backingUp = true, time.Now(), true, false
		default:
			each.rewind(was)
			l.latest[each.slot] = each
			if is != nil && is.revision() == was.revision() {
				continue
			}
			// kcp no longer knows what has run or was deleted since, so that may run again.
			old := lives[id]
			each.restored, each.pin = true, pin{}
			each.deleted, each.deletion, each.backingUp, each.succeeded, each.copies = false, deletion{}, false, old.succeeded, old.copies
			each.unguarded = each.unguarded || is == nil || each.slot.kind.runsOnce()
		}
	}
}

func (u *unit) rewind(was *object) {
	u.label.set(was.label())
	u.seen = nil
}

// ofLife returns nil unless the object, which may be nil, is that original.
func (o *object) ofLife(id int) *object {
	if o == nil || o.life() != id || o.shows() != nil {
		return nil
	}
	return o
}
