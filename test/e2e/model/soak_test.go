//go:build soak

package model

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestPromisesHoldInALongRun(t *testing.T) {
	env := harness.New(t).WithNewKCP().WithNewCluster()
	w := newWorld(t, threeClusters(env), env.Lab.Bin("syncer"))
	w.prove(script{namespaces: 8, operations: 3400, kills: 50, perSecond: 45},
		w.pinnedRound, w.unacceptedRound, w.ambushedRound, w.choosingRound, w.editedRound,
		w.play, w.deletingRound, w.partitionedRound, w.restartingRound(w.everyHost()...), w.restoredRound, w.play)
}

func TestPromisesHoldInMovesAndRollouts(t *testing.T) {
	env := harness.New(t)
	w := newWorld(t, threeClusters(env), env.Lab.Bin("syncer"))
	w.prove(script{namespaces: 5, operations: 1500, kills: 10, perSecond: 45},
		w.overlappingRound, w.stoppingRound, w.failingRound, w.sharingRound, w.stagedRound, w.play)
}

// This is the quick way to the faults of the servers.
func TestPromisesHoldThroughRestartsAndARestore(t *testing.T) {
	env := harness.New(t).WithNewKCP().WithNewCluster()
	w := newWorld(t, threeClusters(env), env.Lab.Bin("syncer"))
	w.prove(script{namespaces: 3, operations: 250, kills: 3, perSecond: 30}, w.restartingRound(w.everyHost()...), w.restoredRound, w.play)
}
