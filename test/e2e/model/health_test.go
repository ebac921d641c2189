package model

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
)

// This file plays the clusters' Deployment controllers. A Deployment gets ready in a moment, unless its edit is bad or its cluster is ill.

const startTime = 150 * time.Millisecond

// health is how a cluster runs the Deployments of one Namespace.
type health int

const (
	well health = iota
	// slow Pods never get ready, and failing ones pass their deadline too.
	slow
	failing
)

// ward is a Namespace in a cluster.
type ward struct{ target, namespace string }

// isBad reports whether an edit fails in every cluster. Such an edit asks for some replicas.
func isBad(edit int) bool { return edit%35 == 6 || edit%35 == 13 || edit%35 == 27 }

func (o *object) edit() int {
	edit, _ := splitTemplate(o)
	return edit
}

// runLater is told of each change to a Deployment's copy.
func (w *world) runLater(cluster *server, where slot, copied *object) {
	if copied.deleting() || copied.Field(".status.observedGeneration") == strconv.FormatInt(copied.GetGeneration(), 10) {
		return
	}
	w.background.Go(func() {
		<-time.After(startTime)
		_ = w.run(cluster, where, copied) // A later change, or the settling, tries again.
	})
}

// run gives a copy the status that is due, unless it has that or has changed.
func (w *world) run(cluster *server, where slot, copied *object) error {
	var state health
	w.ledger.with(func() { state = w.ledger.ill[ward{cluster.target, where.namespace}] })
	replicas, ready, conditions := copied.number(".spec.replicas"), 0, "null"
	switch {
	case isBad(copied.edit()) || state == failing:
		conditions = fmt.Sprintf(`[{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, lastUpdateTime: %q}]`,
			time.Now().Add(time.Second).UTC().Format(time.RFC3339))
	case state == well:
		ready = replicas
	}
	if copied.number(".status.observedGeneration") == int(copied.GetGeneration()) && copied.number(".status.readyReplicas") == ready &&
		copied.number(".status.replicas") == replicas && copied.number(".status.updatedReplicas") == replicas && (copied.Field(".status.conditions") == "") == (conditions == "null") {
		return nil
	}
	return cluster.patch(where, unchanged(copied, fmt.Sprintf(`status: {observedGeneration: %d, replicas: %d, updatedReplicas: %[2]d, readyReplicas: %d, availableReplicas: %[3]d, conditions: %s}`,
		copied.GetGeneration(), replicas, ready, conditions)), "status")
}

// mend does what a user would who wants all to come to rest: it corrects a bad edit, and has a failed move or a deserted stage tried again.
func (w *world) mend(where slot, original *object) {
	var err error
	switch {
	case where.kind == deployments && original.life() != 0 && isBad(original.edit()) && !original.deleting():
		for w.tally.steps++; isBad(w.tally.steps); {
			w.tally.steps++
		}
		err = w.stepAt(where).edit(original, w.ledger.lives[original.life()])
	case strings.Contains(original.GetAnnotations()[api.AnnotationRollout], "has left that stage"):
		err = w.up.patch(where, fmt.Sprintf(`{metadata: {annotations: {%s: null}}}`, api.AnnotationRollout))
	case original.returned() != "":
		err = w.up.patch(where, fmt.Sprintf(`{metadata: {annotations: {%s: null}}}`, api.AnnotationReturned))
	}
	if !moot(err) {
		must(w.t, err)
	}
}
