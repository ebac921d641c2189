//go:build conformance

package conformance

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kcp-syncer/syncer/test/lab"
)

// Some specs wait for ten minutes for what never comes. These limits end a spec that is expected to fail.
const (
	limitAmongOthers = 2 * time.Minute
	limitAlone       = 30 * time.Second
	noLimit          = time.Hour
)

// runner starts the specs' binary, which writes a file for each spec into the folder results.
type runner struct {
	lab                 *lab.Lab
	suite               suite
	kubeconfig, results string
	// registries is a file that says where the images are.
	registries string
	// cutShort reports whether a spec gets little time.
	cutShort func(name string) bool
}

// runAll runs several specs at a time, and then each [Serial] one alone.
func (r runner) runAll(names []string, atOnce int) {
	var serial, others []string
	for _, name := range names {
		if strings.Contains(name, "[Serial]") {
			serial = append(serial, name)
		} else {
			others = append(others, name)
		}
	}
	r.runTogether(others, atOnce, limitAmongOthers)
	r.runTogether(serial, 1, limitAlone)
}

// runTogether gives most specs to processes that share them out, because starting the binary takes longer than many a spec. A spec
// gets a process of its own if it has a limit, or if it is [Slow] and so has to start first.
func (r runner) runTogether(names []string, atOnce int, limit time.Duration) {
	var processes errgroup.Group
	processes.SetLimit(atOnce)
	start := func(limit time.Duration, names ...string) {
		processes.Go(func() error { return r.run(limit, names) })
	}
	var limited, shared []string
	for _, name := range names {
		switch {
		case r.cutShort(name):
			limited = append(limited, name)
		case strings.Contains(name, "[Slow]"):
			start(noLimit, name)
		default:
			shared = append(shared, name)
		}
	}
	for _, name := range limited {
		start(limit, name)
	}
	for range min(atOnce, len(shared)) {
		start(noLimit, shared...)
	}
	_ = processes.Wait() // A process fails with any of its specs, and the files say which.
}

func (r runner) run(limit time.Duration, names []string) error {
	quoted := slices.Clone(names)
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	cmd := r.lab.Command(r.suite.program("specs.test"),
		"--kubeconfig="+r.kubeconfig, "--kubectl-path="+r.lab.Bin("kubectl"), "--results="+r.results,
		"--disable-log-dump", "--dump-logs-on-failure=false",
		"--ginkgo.focus=^conformance ("+strings.Join(quoted, "|")+")$", "--ginkgo.timeout="+limit.String(), "--ginkgo.grace-period=5s",
	)
	// Some specs name their images before the flags are read.
	cmd.Env = append(cmd.Env, "KUBE_TEST_REPO_LIST="+r.registries, "KUBECACHEDIR="+filepath.Join(r.lab.Dir, "kubectl-cache"))
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// result is what became of one spec.
type result struct {
	passed bool
	// report has the outcome, any failure and the spec's output.
	report string
}

// readResults returns them by the specs' names. A spec that skipped itself has not passed.
func (r runner) readResults() (map[string]result, error) {
	files, err := os.ReadDir(r.results)
	if err != nil {
		return nil, err
	}
	results := map[string]result{}
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(r.results, file.Name()))
		if err != nil {
			return nil, err
		}
		name, report, _ := strings.Cut(string(text), "\n")
		results[name] = result{strings.HasPrefix(report, "passed "), report}
	}
	return results, nil
}
