// Package model tests the agent's promises under random operations and faults, between one workspace and four
// clusters. A driver notes each order in a ledger before it gives it. A judge watches all four servers and holds
// what happens against that ledger. After each round the faults end, and the servers must come to agree.
package model

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestMain(m *testing.M) { harness.Main(m, lab.Options{}) }

// Of the faults that take long, it has one restart of a cluster.
func TestPromisesHoldInAShortRun(t *testing.T) {
	env := harness.New(t)
	w := newWorld(t, threeClusters(env), env.Lab.Bin("syncer"))
	w.prove(script{namespaces: 3, operations: 400, kills: 8, perSecond: 30}, w.pinnedRound, w.restartingRound(w.cluster(west)), w.deletingRound)
}
