package model

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
)

// This file has the operations and rules for what becomes of a workload's Pods when it is deleted, or made anew.

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan
)

const (
	// unnoticed is how new a dependent can be without a garbage collector having seen it. No policy counts for such a one.
	unnoticed = 3 * time.Second
	// established allows for creation times, which are rounded down.
	established = unnoticed + time.Second
)

// deletion is how a user has deleted an original.
type deletion struct {
	policy metav1.DeletionPropagation
	// witness is the child Pod for which that policy must hold, if there is one. Without the gateway, an agent that is away
	// learns the policy only from what kcp's garbage collector does with the mirrors.
	witness types.UID
}

func (s step) delete(original *object, l *life) error {
	return deleteWith(background)(s, original, l)
}

func deleteWith(policy metav1.DeletionPropagation) func(step, *object, *life) error {
	return func(s step, original *object, l *life) error {
		if original.deleting() {
			return errMoot
		}
		witness, err := s.witness(original)
		if err != nil {
			return err
		}
		s.ledger.with(func() { l.deleted, l.deletion = true, deletion{policy, witness} })
		return s.up.deleteWith(s.slot, metav1.Preconditions{}, policy)
	}
}

// witness returns the child that an original's mirror shows, if the collectors on both sides have had time to see the two.
func (s step) witness(original *object) (types.UID, error) {
	where := childOf(s.slot)
	settled := func(o *object, owner types.UID) bool {
		return o != nil && !o.deleting() && o.ownedBy(owner) && time.Since(o.GetCreationTimestamp().Time) > established
	}
	mirror, err := s.up.get(where)
	if err != nil || !settled(mirror, original.GetUID()) {
		return "", err
	}
	cluster := s.cluster(mirror.shows().Target)
	copied, err := cluster.get(s.slot)
	if err != nil || !copied.standsFor(original) {
		return "", err
	}
	child, err := cluster.get(where)
	if err != nil || !settled(child, copied.GetUID()) || child.GetUID() != mirror.shows().UID {
		return "", err
	}
	return child.GetUID(), nil
}

// makeAnew forces an original away and creates it again with the same label, as happens when its CRD is deleted and the
// manifests are applied again.
func (s step) makeAnew(original *object, l *life) error {
	if original.deleting() {
		return errMoot
	}
	if err := s.force(original, l); err != nil {
		return err
	}
	return s.createWith(original.label())
}

// witnessed returns the original of whose deletion a child is the witness, or nil.
func (l *ledger) witnessed(child *object) *life {
	for _, each := range l.lives {
		if each.deletion.witness == child.GetUID() {
			return each
		}
	}
	return nil
}

// undisturbed reports whether nothing but its original's deletion has called for the end of a copy or of its child.
func (j *judge) undisturbed(l *life, target string, child *object) bool {
	parent := j.seen[child.parent()]
	if parent == nil || l.unguarded || l.restored || j.ledger.removed.HasAny(child.GetUID(), child.parent()) {
		return false
	}
	places := j.ledger.placesSince(l, parent.first.GetCreationTimestamp().Time)
	return !slices.ContainsFunc(places, func(p place) bool { return p.sendsAway(l.slot, target) }) && !j.fenced(l, target, places, time.Now())
}

// orphanWent judges a child that begins to go.
func (j *judge) orphanWent(cluster *server, where slot, child *object) {
	j.catchUp(where.home())
	j.ledger.Lock()
	defer j.ledger.Unlock()
	if l := j.ledger.witnessed(child); l != nil && l.deletion.policy == orphan && j.undisturbed(l, cluster.target, child) {
		j.find(orphanKilled, where, "life %d in %s", child.life(), cluster.target)
	}
}

// originalWent judges a workload that has gone upstream after a user deleted it. As in a plain cluster, only a deletion in the
// foreground waits for Pods.
func (j *judge) originalWent(where slot, o *object, how deletion) {
	for _, cluster := range j.clusters {
		if copied := j.read(cluster, where); copied != nil && copied.GetAnnotations()[api.AnnotationCondemned] == string(o.GetUID()) {
			continue // It waits for its stage, and must be gone when all has come to rest.
		} else if copied != nil && copied.life() == o.life() && !copied.deleting() {
			j.find(releasedEarly, where, "life %d is still in %s", o.life(), cluster.target)
		}
		if how.policy != foreground || how.witness == "" {
			continue
		}
		if child := j.read(cluster, childOf(where)); child != nil && child.GetUID() == how.witness {
			j.ledger.with(func() {
				if j.undisturbed(j.ledger.lives[o.life()], cluster.target, child) {
					j.find(wentBeforePods, where, "life %d still has one in %s", o.life(), cluster.target)
				}
			})
		}
	}
}

// orphans judges the witnesses at rest. An agent that was away may orphan any other child, since it cannot tell what was meant.
func (a *audit) orphans(where slot, child *object) {
	switch l := a.ledger.witnessed(child); {
	case l == nil:
	case l.deletion.policy != orphan:
		a.find(orphanedUnasked, where, "life %d", child.life())
	case a.originals[where] == nil:
		a.find(orphanHidden, where, "life %d", child.life())
	}
}

// deletingRound gives each of these rules a case, which random operations seldom do: they end most Pods too soon. East's agent
// sees the deletions, and west's is away until kcp's garbage collector has had its turn.
func (w *world) deletingRound(script) {
	doomed := map[slot]metav1.DeletionPropagation{}
	for namespace, target := range map[string]string{"seen": east, "missed": west} {
		w.addNamespace(namespace, target)
		for i, policy := range []metav1.DeletionPropagation{background, foreground, orphan} {
			doomed[slot{deployments, namespace, slotName(i + 1)}], doomed[slot{jobs, namespace, slotName(i + 1)}] = policy, policy
		}
	}
	w.addNamespace("stripped", north)
	renewed, stripped := slot{deployments, "missed", slotName(4)}, slot{deployments, "stripped", slotName(1)}
	for _, where := range append(slices.Collect(maps.Keys(doomed)), renewed, stripped) {
		must(w.t, w.stepAt(where).createWith(unlabelled))
	}
	w.mustSettle()
	for where := range doomed {
		must(w.t, onCopy(step.startPod)(w.stepAt(where)))
	}
	w.mustSettle()
	time.Sleep(established)

	w.agentOf(west).Stop()
	for where, policy := range doomed {
		must(w.t, onOriginal(deleteWith(policy))(w.stepAt(where)))
		if w.ledger.latest[where].deletion.witness == "" {
			w.t.Errorf("%s has no Pod by which to judge its deletion", where)
		}
		w.note("delete with the policy %s: %s", policy, where)
	}
	w.ledger.with(func() { w.ledger.latest[renewed].awaitsAdoption = true })
	must(w.t, onOriginal(step.makeAnew)(w.stepAt(renewed)))
	w.labelNamespace(stripped.namespace, unlabelled)
	time.Sleep(unnoticed)
	must(w.t, w.agentOf(west).Start())
}
