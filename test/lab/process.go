package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// patience bounds every wait for a server. It only matters when something is broken, so it is long enough
	// for a small machine under load.
	patience     = 4 * time.Minute
	pollInterval = 200 * time.Millisecond
)

// Process is a program that can be stopped and started again, with the same arguments and one log.
// Only one goroutine at a time may start or stop it.
type Process struct {
	lab     *Lab
	path    string
	args    []string
	logFile string
	// env is added to the lab's variables.
	env []string
	// ready, where set, holds Start back until it succeeds.
	ready func() error

	cmd  *exec.Cmd
	done chan struct{}
}

// NewProcess returns a program that has not started yet and will write its output to logFile.
func (l *Lab) NewProcess(logFile, path string, args ...string) *Process {
	return &Process{lab: l, path: path, args: args, logFile: logFile}
}

// startServer starts one of the lab's programs with its log in dir.
func (l *Lab) startServer(dir, name string, ready func() error, args ...string) (*Process, error) {
	p := l.NewProcess(filepath.Join(dir, name+".log"), l.Bin(name), args...)
	p.ready = ready
	return p, p.Start()
}

// Start runs the program. For a server it returns once that is ready.
func (p *Process) Start() error {
	if p.Running() {
		return fmt.Errorf("%s is already running", p)
	}
	log, err := os.OpenFile(p.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd, done := p.lab.Command(p.path, p.args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, append(cmd.Env, p.env...)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait() // ExitCode reports the outcome.
		close(done)
	}()
	p.cmd, p.done = cmd, done
	if p.ready == nil {
		return nil
	}
	return p.Await(p.ready)
}

// Await polls until check succeeds, and gives up early if the program exits.
func (p *Process) Await(check func() error) error {
	deadline := time.After(patience)
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s ended (%s); its log ends:\n%s", p, p.cmd.ProcessState, p.LogTail(20))
		case <-deadline:
			return fmt.Errorf("gave up on %s: %w; its log ends:\n%s", p, err, p.LogTail(20))
		case <-time.After(pollInterval):
		}
	}
}

// Stop ends the program at once, as a crash would. A server keeps its data and its port for the next Start.
func (p *Process) Stop() {
	if p.Running() {
		_ = p.Signal(syscall.SIGKILL) // It fails only if the program has just ended.
		<-p.done
	}
}

// Signal sends a signal to the program. SIGSTOP and SIGCONT make a server hang and resume.
func (p *Process) Signal(sig syscall.Signal) error {
	if !p.Running() {
		return errors.New(p.String() + " is not running")
	}
	return p.cmd.Process.Signal(sig)
}

// Running reports whether the program has started and not yet ended.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return p.cmd != nil
	}
}

// PID identifies the latest run.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// ExitCode waits for the latest run to end. It is -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Log returns the output of all runs so far.
func (p *Process) Log() string {
	data, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// LogTail returns the last lines of Log.
func (p *Process) LogTail(n int) string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

func (p *Process) String() string { return filepath.Base(p.path) }
