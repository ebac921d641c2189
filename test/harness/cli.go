package harness

import (
	"strings"
	"time"

	"github.com/kcp-syncer/syncer/test/lab"
)

// Result is the outcome of one run of the syncer.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Syncer runs the binary to its end, with exactly these arguments.
func (e *Env) Syncer(args ...string) Result {
	e.t.Helper()
	return e.SyncerWithInput("", args...)
}

// SyncerWithInput is Syncer with a text on standard input.
func (e *Env) SyncerWithInput(input string, args ...string) Result {
	e.t.Helper()
	var stdout, stderr strings.Builder
	program, all := e.commandLine(args)
	cmd := e.Lab.Command(program, all...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	must(e.t, cmd.Start())
	watchdog := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // The result has the exit code.
	if !watchdog.Stop() {
		e.t.Fatalf("syncer %q did not end:\n%s", args, &stderr)
	}
	if strings.Contains(stderr.String(), raceReport) {
		e.t.Fatalf("syncer %q had a data race:\n%s", args, &stderr)
	}
	return Result{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// StartSyncer runs the binary until the test ends, which then prints its log if it has failed.
func (e *Env) StartSyncer(args ...string) *lab.Process {
	e.t.Helper()
	program, all := e.commandLine(args)
	process := e.Lab.NewProcess(e.File("syncer.log", ""), program, all...)
	must(e.t, process.Start())
	e.t.Cleanup(func() {
		if process.Stop(); Crashed(process.Log()) {
			e.t.Errorf("syncer %s had a data race or crashed:\n%s", args[0], process.Log())
		} else if e.t.Failed() {
			e.t.Logf("the log of syncer %s ends:\n%s", args[0], process.LogTail(50))
		}
	})
	return process
}
