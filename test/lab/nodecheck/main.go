// Command nodecheck says why the tests that need a node skip on this machine, and nothing if they run. Without -v,
// go test prints "ok" for a package whose tests have all skipped.
package main

import (
	"fmt"

	"github.com/kcp-syncer/syncer/test/lab"
)

func main() {
	if err := lab.CheckNode(); err != nil {
		fmt.Printf("SKIPPED\tthe tests with real Pods, in test/e2e/node: %v\n", err)
	}
}
