//go:build soak

package model

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestPromisesHoldInALongRun(t *testing.T) {
	env := harness.New(t)
	w := newWorld(t, threeClusters(env), env.Lab.Bin("syncer"))
	w.prove(script{namespaces: 8, operations: 2500, kills: 50, perSecond: 45}, w.play, w.partitionedRound, w.play, w.play, w.play)
}
