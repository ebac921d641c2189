package model

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// This file plays the clusters' controllers, kubelets and careless administrators.

// stopTime is how long a Pod takes to stop.
const stopTime = 700 * time.Millisecond

func onCopy(do func(step, *server, *object) error) func(step) error {
	return func(s step) error {
		for _, i := range s.random.Perm(len(s.clusters)) {
			cluster := s.clusters[i]
			if copied, err := cluster.get(s.slot); err != nil {
				return err
			} else if copied != nil && !copied.deleting() {
				return do(s, cluster, copied)
			}
		}
		return errMoot
	}
}

// unchanged makes a patch fail unless the object is still as it was read.
func unchanged(o *object, fields string) string {
	return fmt.Sprintf(`{metadata: {resourceVersion: %q}, %s}`, o.GetResourceVersion(), fields)
}

func (s step) drift(cluster *server, copied *object) error {
	if s.slot.kind == deployments {
		return cluster.patch(s.slot, unchanged(copied, `spec: {replicas: 99}`))
	}
	return cluster.patch(s.slot, unchanged(copied, `data: {value: b2Rk}`))
}

func (s step) deleteCopy(cluster *server, copied *object) error {
	s.ledger.with(func() { s.ledger.removed.Insert(copied.GetUID()) })
	return cluster.delete(s.slot, metav1.Preconditions{UID: new(copied.GetUID())})
}

// forceCopy waits for the start mark: with neither that nor the copy, no agent could know of the run.
func (s step) forceCopy(cluster *server, copied *object) error {
	return onOriginal(func(s step, original *object, l *life) error {
		if original.life() != copied.life() || !original.started() {
			return errMoot
		}
		s.ledger.with(func() { l.succeeded = false })
		if err := s.deleteCopy(cluster, copied); err != nil {
			return err
		}
		return cluster.patch(s.slot, fmt.Sprintf(`{metadata: {uid: %q, finalizers: null}}`, copied.GetUID()))
	})(s)
}

const childInfix = "-of-"

func childOf(owner slot) slot {
	return slot{pods, owner.namespace, owner.name + childInfix + owner.kind.Resource}
}

// startPod puts a Pod on a node, which gives it a grace period.
func (s step) startPod(cluster *server, copied *object) error {
	if s.slot.kind == pods {
		return cluster.create(s.slot, fmt.Sprintf(`{apiVersion: v1, kind: Binding, metadata: {name: %s, uid: %q}, target: {name: node}}`,
			s.slot.name, copied.GetUID()), "binding")
	}
	child := childOf(s.slot)
	return cluster.create(child, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s: "%d", %s: %q},
		ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q, controller: true, blockOwnerDeletion: true}]},
		spec: {nodeName: node, containers: [{name: main, image: main}]}}`,
		child.name, annotationLife, copied.life(), annotationParent, copied.GetUID(), copied.GetAPIVersion(), copied.GetKind(), copied.GetName(), copied.GetUID()))
}

// stopPod ends a Pod's grace period after a while, as its kubelet would.
func (w *world) stopPod(cluster *server, where slot, pod *object) {
	if grace := pod.GetDeletionGracePeriodSeconds(); grace == nil || *grace == 0 {
		return
	}
	w.background.Go(func() {
		<-time.After(stopTime)
		cluster.available.RLock()
		defer cluster.available.RUnlock()
		err := cluster.at(where).Delete(cluster.ctx, where.name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: new(pod.GetUID())},
		})
		if !moot(err) {
			w.judge.trouble(err)
		}
	})
}

func (s step) report(cluster *server, copied *object) error {
	status := fmt.Sprintf(`{replicas: %d, readyReplicas: %[1]d, availableReplicas: %[1]d, updatedReplicas: 0}`, s.number)
	switch {
	case copied.finished():
		return errMoot
	case s.slot.kind == pods:
		status = `{phase: Succeeded}`
	case s.slot.kind == jobs:
		status = fmt.Sprintf(`{startTime: %[1]q, completionTime: %[1]q, succeeded: 1, conditions: [
			{type: SuccessCriteriaMet, status: "True", lastTransitionTime: %[1]q}, {type: Complete, status: "True", lastTransitionTime: %[1]q}]}`,
			time.Now().UTC().Format(time.RFC3339))
	}
	err := cluster.patch(s.slot, unchanged(copied, "status: "+status), "status")
	if err == nil && s.slot.kind.runsOnce() {
		s.ledger.with(func() { s.ledger.lives[copied.life()].succeeded = true })
	}
	return err
}

func (s step) bind(cluster *server, copied *object) error {
	if copied.bound() {
		return errMoot
	}
	volume := fmt.Sprintf("volume-%d", s.number)
	s.ledger.with(func() { s.ledger.lives[copied.life()].volumes[volume] = cluster.target })
	return cluster.patch(s.slot, unchanged(copied, fmt.Sprintf(`spec: {volumeName: %s}`, volume)))
}
