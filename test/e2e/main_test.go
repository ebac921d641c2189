// Package e2e tests the built syncer between a real kcp and a real control plane. The cluster has no node and no
// workload controllers, so a test that needs a status writes it. Tests that need running Pods are in ./node.
package e2e

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestMain(m *testing.M) { harness.Main(m, lab.Options{Released: true}) }
