package model

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/test/harness"
)

// This file plays the operator, who sets up the clusters, and cordons and drains one at a time.

const east, west, north = "east", "west", "north"

var targets = []string{east, west, north}

// formFleet makes the Placements, once each cluster can take part.
func (w *world) formFleet(up *harness.Side) {
	for _, cluster := range w.clusters {
		w.addNode(cluster)
		up.Await("synctargets/"+cluster.target, harness.Condition("Ready", "True"), harness.Field(".status.placement.takesPart", "true"))
	}
	must(w.t, w.up.patch(slot{kind: syncTargets, name: north}, fmt.Sprintf(`{metadata: {labels: {%s: "yes"}}}`, labelPreferred)))
	up.AwaitServed(placements.GroupResource().String())
	for label, p := range policies {
		name := strings.TrimPrefix(label, placementMark)
		must(w.t, w.up.create(slot{kind: placements, name: name}, p.manifest(name)))
	}
}

// addNode gives a cluster room for all Jobs and Pods. An earlier test may have done so.
func (w *world) addNode(cluster *server) {
	node := slot{kind: nodes, name: "node"}
	err := cluster.create(node, `{apiVersion: v1, kind: Node, metadata: {name: node},
		status: {allocatable: {cpu: "100", memory: 100Gi, pods: "10000"}, conditions: [{type: Ready, status: "True"}]}}`)
	if !apierrors.IsAlreadyExists(err) {
		must(w.t, err)
	}
	must(w.t, cluster.patch(node, `{spec: {taints: null}}`))
}

// A cordon or a drain begins after one step in this many, on average, and ends after as many again.
const stepsPerClosure = 100

func (w *world) closeOrReopen(random *rand.Rand) {
	switch {
	case random.IntN(stepsPerClosure) != 0:
	case w.closed == "":
		w.closeCluster(random)
	default:
		w.reopenCluster()
	}
}

// closeCluster never drains east, so that no drain excuses the end of a choice for it.
func (w *world) closeCluster(random *rand.Rand) {
	target, drain := pick(random, targets...), random.IntN(3) > 0
	if w.ledger.partition.isolates(target) {
		return
	}
	field := "unschedulable"
	if drain && target != east {
		field = "draining"
		w.ledger.with(func() { w.ledger.drained[target] = time.Time{} })
		w.tally.drains++
	} else {
		w.tally.cordons++
	}
	w.closed = target
	must(w.t, w.up.patch(slot{kind: syncTargets, name: target}, fmt.Sprintf(`{spec: {%s: true}}`, field)))
	w.note("fault: %s is %s", target, field)
}

func (w *world) reopenCluster() {
	if w.closed == "" {
		return
	}
	must(w.t, w.up.patch(slot{kind: syncTargets, name: w.closed}, `{spec: {unschedulable: false, draining: false}}`))
	w.ledger.with(func() {
		if until, drained := w.ledger.drained[w.closed]; drained && until.IsZero() {
			w.ledger.drained[w.closed] = time.Now()
		}
	})
	w.note("fault: %s is open again", w.closed)
	w.closed = ""
}
