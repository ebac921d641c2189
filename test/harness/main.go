// Package harness keeps black-box tests of the syncer short. A package's TestMain starts one lab; each test then
// gets a workspace of its own, runs the built binary against it, and looks at both sides as a user would.
//
//	env := harness.New(t)
//	env.StartAgent("--resources=deployments")
//	env.Place("shop").Apply(manifest)
//	env.Mapped("shop").Await("deployment/web", harness.Field(".spec.replicas", "2"))
//
// A method that fails ends the test, unless its name starts with Try.
package harness

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/kcp-syncer/syncer/test/lab"
)

// Tests mostly wait, so the default of one for each core is too few.
const defaultParallel = "8"

var (
	shared *lab.Lab
	// noNode says why a package that asked for a node has no lab.
	noNode error
)

// Main runs the tests of a package in one lab. Call it from TestMain.
func Main(m *testing.M, opts lab.Options) {
	if err := flag.Set("test.parallel", defaultParallel); err != nil {
		panic(err)
	}
	flag.Parse()
	if opts.Node {
		noNode = lab.CheckNode()
	}
	if noNode != nil || flag.Lookup("test.list").Value.String() != "" {
		os.Exit(m.Run())
	}
	opts.Race, opts.TestTools = raceEnabled(), true
	os.Exit(lab.Main(opts, func(l *lab.Lab) int {
		shared = l
		return m.Run()
	}))
}

func requireLab(t *testing.T) *lab.Lab {
	t.Helper()
	must(t, touchInputs())
	switch {
	case noNode != nil && os.Getenv("CI") == "true":
		t.Fatalf("CI must run the tests that need a node: %v", noNode)
	case noNode != nil:
		t.Skip(noNode)
	case shared == nil:
		t.Fatal("this package's TestMain must call harness.Main")
	}
	return shared
}

// touchInputs looks again at all that shaped the lab. The go command reuses a result until a file or variable
// changes that a test has looked at, and does not see what TestMain or a child process reads.
var touchInputs = sync.OnceValue(func() error {
	for _, variable := range []string{"KCP_BIN", "KCP_FRONT_PROXY_BIN", "LAB_NODE", "SYNCER_BIN"} {
		_ = os.Getenv(variable)
	}
	source, err := lab.SourceDir()
	if err != nil {
		return err
	}
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Name() == ".git" {
			return fs.SkipDir
		}
		_, _ = os.Stat(path)
		return nil
	})
})

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
