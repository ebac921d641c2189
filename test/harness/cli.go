package harness

import (
	"strings"
	"time"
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
