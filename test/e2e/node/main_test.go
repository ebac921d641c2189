// Package node tests the built syncer with real Pods, on the lab's node.
package node

import (
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestMain(m *testing.M) { harness.Main(m, lab.Options{Node: true, Released: true}) }
