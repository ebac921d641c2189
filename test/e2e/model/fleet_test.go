package model

import (
	"fmt"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/test/harness"
)

// This file plays the operator, who sets up the clusters, and cordons and drains one at a time.

const east, west, north, south = "east", "west", "north", "south"

var (
	// fullTargets sync every kind, and each has a control plane of its own.
	fullTargets = []string{east, west, north}
	// South syncs neither Deployments nor claims. It has namespaces of its own in east's control plane, which saves starting a fourth.
	targets = []string{east, west, north, south}
)

// syncs reports whether a target's agent syncs a kind.
func syncs(target string, k kind) bool { return target != south || k != deployments && k != claims }

// kindFlags tell a target's agent what to sync and to mirror.
func kindFlags(target string) []string {
	if target == south {
		return []string{"--resources=jobs,pods", "--mirror=pods"}
	}
	return []string{"--resources=deployments,jobs,cronjobs,pods,persistentvolumeclaims", "--mirror=pods,persistentvolumeclaims"}
}

// formFleet makes the Placements, once each cluster can take part.
func (w *world) formFleet(up *harness.Side) {
	for _, cluster := range w.clusters {
		w.addNode(cluster)
		up.Await("synctargets/"+cluster.target, harness.Condition("Ready", "True"), harness.Field(".status.placement.takesPart", "true"))
		must(w.t, w.up.patch(slot{kind: syncTargets, name: cluster.target}, fmt.Sprintf(`{metadata: {labels: {%s: %s}}}`, labelName, cluster.target)))
	}
	up.AwaitServed(placements.GroupResource().String())
	for label, p := range policies {
		must(w.t, w.setPolicy(label, p))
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
	case len(w.closed) == 0:
		w.closeCluster(random)
	default:
		w.reopenClusters()
	}
}

// closeCluster never drains east, so that no drain excuses the end of a choice for it.
func (w *world) closeCluster(random *rand.Rand) {
	switch target, drain := pick(random, targets...), random.IntN(3) > 0; {
	case w.ledger.partition.isolates(target):
	case drain && target != east:
		w.drain(target)
	default:
		w.cordon(target)
	}
}

func (w *world) cordon(target string) {
	w.tally.cordons++
	w.closed = append(w.closed, target)
	must(w.t, w.setSwitch(target, "unschedulable", true))
}

func (w *world) drain(target string) {
	w.ledger.with(func() { w.ledger.drained[target] = time.Time{} })
	w.tally.drains++
	w.closed = append(w.closed, target)
	must(w.t, w.setSwitch(target, "draining", true))
}

func (w *world) reopenClusters() {
	for _, target := range w.closed {
		must(w.t, w.setSwitch(target, "unschedulable", false))
		must(w.t, w.setSwitch(target, "draining", false))
		w.ledger.with(func() {
			if until, drained := w.ledger.drained[target]; drained && until.IsZero() {
				w.ledger.drained[target] = time.Now()
			}
		})
	}
	w.closed = nil
}

// setSwitch writes a field of a SyncTarget's spec.
func (w *world) setSwitch(target, field string, on bool) error {
	w.note("fault: %s of %s becomes %t", field, target, on)
	return w.up.patch(slot{kind: syncTargets, name: target}, fmt.Sprintf(`{spec: {%s: %t}}`, field, on))
}
