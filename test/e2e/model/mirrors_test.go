package model

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kcp-syncer/syncer/internal/api"
)

// This file has the operations and rules for mirrors, true and false.

func (s step) deleteMirror() error {
	where := childOf(s.slot)
	mirror, err := s.up.get(where)
	if err != nil {
		return err
	} else if mirror == nil || mirror.deleting() {
		return errMoot
	}
	s.ledger.with(func() { s.ledger.removed.Insert(mirror.shows().UID) })
	// A mirror keeps its UID when it comes to show another cluster's child.
	return s.up.delete(where, metav1.Preconditions{UID: new(mirror.GetUID()), ResourceVersion: new(mirror.GetResourceVersion())})
}

// deleteMirrors ends the children that were orphaned.
func (w *world) deleteMirrors() {
	for where := range w.ledger.latest {
		if err := w.stepAt(where).deleteMirror(); !moot(err) {
			must(w.t, err)
		}
	}
}

// poseAsOperatorsClaim writes a mirror of a claim that the workspace did not make, and deletes that.
func (s step) poseAsOperatorsClaim() error {
	cluster, where := s.cluster(pick(s.random, fullTargets...)), slot{claims, s.slot.namespace, operatorsClaim}
	manifest := where.manifest(0, unlabelled)
	if err := cluster.create(where, manifest); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	theirs, err := cluster.get(where)
	if err != nil || theirs == nil {
		return err
	}
	marks := fmt.Sprintf(`finalizers: [%s], annotations: {%s: %q, `,
		api.Finalizer(cluster.target), api.AnnotationMirror, api.Mirror{Target: cluster.target, UID: theirs.GetUID()}.Mark(where.name))
	if err := s.up.create(where, strings.Replace(manifest, "annotations: {", marks, 1)); err != nil {
		return err
	}
	return s.up.delete(where, metav1.Preconditions{})
}

// operatorsClaimChanged excuses a claim that was made just as its namespace went.
func (j *judge) operatorsClaimChanged(cluster *server, where slot, change watch.EventType, o *object) {
	if going := o.deleting() || change == watch.Deleted; !going && !o.retained() && !cluster.marks(o) {
		return
	}
	ns := j.read(cluster, slot{kind: namespaces, name: where.namespace + cluster.suffix()})
	if ns != nil && !ns.deleting() && !o.GetCreationTimestamp().Time.Before(ns.GetCreationTimestamp().Time) {
		j.find(strangerTouched, where, "in %s", cluster.target)
	}
}

// childWent reads the child's parent, whose deletion would have begun first.
func (j *judge) childWent(cluster *server, where slot, child *object) {
	j.orphanWent(cluster, where, child)
	parent := j.read(cluster, parentOf(where))
	j.ledger.Lock()
	defer j.ledger.Unlock()
	if parent != nil && parent.GetUID() == child.parent() && !parent.deleting() && !j.ledger.removed.Has(child.GetUID()) {
		j.find(childDeleted, where, "in %s", cluster.target)
	}
}

func parentOf(child slot) slot {
	if name, is := strings.CutSuffix(child.name, childInfix+jobs.Resource); is {
		return slot{jobs, child.namespace, name}
	}
	return slot{deployments, child.namespace, strings.TrimSuffix(child.name, childInfix+deployments.Resource)}
}

func (a *audit) mirror(where slot, mirror *object) {
	if shown, child := mirror.shows(), a.copies[where]; shown.Target == a.target && (child == nil || child.GetUID() != shown.UID || mirror.deleting()) {
		a.find(leaked, where, "the mirror shows nothing, or is still being deleted")
	}
}

// child allows for the children of one name in several clusters, of which a mirror shows one.
func (a *audit) child(where slot, child *object) {
	parent, mirror := a.copies[parentOf(where)], a.originals[where]
	if !child.ownedBy(child.parent()) {
		a.orphans(where, child)
	} else if parent != nil && parent.GetUID() == child.parent() &&
		(mirror == nil || mirror.shows().Target == a.target && mirror.shows().UID != child.GetUID()) {
		a.find(lost, where, "the child has no mirror")
	}
}
