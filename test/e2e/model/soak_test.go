//go:build soak

package model

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestPromisesHoldInALongRun(t *testing.T) {
	env := harness.New(t)
	w := newWorld(t, env, env.WithNewCluster(), env.Lab.Bin("syncer"))
	w.prove(script{namespaces: 8, rounds: 2, operations: 5000, kills: 100, perSecond: 45})
}
