package harness

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/kcp-syncer/syncer/test/lab"
)

const raceReport = "WARNING: DATA RACE"

// Crashed reports whether a log shows a data race or a panic, even one that the program survived.
func Crashed(log string) bool {
	return strings.Contains(log, raceReport) || strings.Contains(log, "\ngoroutine ") || strings.Contains(log, "Recovered from a panic")
}

// Agent is the syncer, running as the agent of an Env. It ends with the test, which then prints its log if it
// has failed, and fails if the log shows a data race or a panic.
type Agent struct {
	*lab.Process
	// MayPanic is for an agent that was built to.
	MayPanic bool

	env *Env
	// address is that of its probes and metrics.
	address string
}

// StartAgent starts an agent and waits until it is ready and upstream serves its resources. Publishing an API is
// costly, so pass --resources with those that the test needs.
func (e *Env) StartAgent(flags ...string) *Agent {
	e.t.Helper()
	a := e.LaunchAgent(flags...)
	a.AwaitReady()
	return a
}

// StartInstalledAgent starts an agent with the settings, the credentials and the ServiceAccount that register's
// manifests have put into a namespace of the cluster.
func (e *Env) StartInstalledAgent(home *Side, flags ...string) *Agent {
	e.t.Helper()
	a := e.LaunchInstalledAgent(home, flags...)
	a.AwaitReady()
	return a
}

// LaunchInstalledAgent is StartInstalledAgent with no waiting.
func (e *Env) LaunchInstalledAgent(home *Side, flags ...string) *Agent {
	e.t.Helper()
	name, account := "kcp-syncer-"+e.Target, e.Down.Access
	account.Token = home.Kubectl("create", "token", name)
	settings := e.File("config.yaml", home.Get("configmap/"+name).Field(`.data.config\.yaml`))
	folder := e.t.TempDir()
	return e.LaunchAgent(append(flags, "--config", settings, "--leader-elect", "--credentials-dir", folder, "--from-kubeconfig", folder,
		"--to-kubeconfig", e.Connect(account).Kubeconfig)...)
}

// LaunchAgent starts an agent and does not wait. It connects the Env's two sides unless the flags name others.
func (e *Env) LaunchAgent(flags ...string) *Agent {
	e.t.Helper()
	a := &Agent{env: e}
	for _, flag := range flags {
		if address, given := strings.CutPrefix(flag, "--listen="); given {
			a.address = address
		}
	}
	if a.address == "" {
		port, err := e.Lab.FreePort()
		must(e.t, err)
		a.address = "127.0.0.1:" + port
		flags = append(slices.Clone(flags), "--listen="+a.address)
	}
	program, args := e.commandLine(e.AgentFlags(flags...))
	a.Process = e.Lab.NewProcess(e.File("agent.log", ""), program, args...)
	e.agents.add(a)
	must(e.t, a.Process.Start())
	e.t.Cleanup(a.finish)
	return a
}

// AgentFlags adds the kubeconfigs and the target's name to flags that lack them.
func (e *Env) AgentFlags(flags ...string) []string {
	all := slices.Clone(flags)
	given := func(name string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return flag == name || strings.HasPrefix(flag, name+"=") })
	}
	standards := [][2]string{{"--from-kubeconfig", e.Up.Kubeconfig}, {"--to-kubeconfig", e.Down.Kubeconfig}, {"--sync-target-name", e.Target}}
	if given("--resources") || given("--config") {
		// A test that picks its resources wants no other API published, unless it says so.
		standards = append(standards, [2]string{"--serve-only", ""}, [2]string{"--mirror", ""})
		if e.program != lab.ReleasedSyncer {
			standards = append(standards, [2]string{"--show", ""})
		}
	}
	for _, standard := range standards {
		if name, value := standard[0], standard[1]; !given(name) {
			all = append(all, name+"="+value)
		}
	}
	return all
}

// AwaitReady waits until the SyncTarget and each of its resources is Ready. After a restart it may see what the
// earlier run wrote.
func (a *Agent) AwaitReady() {
	t, up := a.env.t, a.env.Up
	t.Helper()
	var resources []string
	a.await("the agent is ready", func() error {
		target, err := up.check("synctargets/"+a.env.Target, []Check{Condition("Ready", "True"), allResourcesReady})
		if err == nil {
			resources = strings.Fields(target.Field(".status.resources[*].name"))
		}
		return err
	})
	up.AwaitServed(resources...)
}

func allResourcesReady(target Object) error {
	names := strings.Fields(target.Field(".status.resources[*].name"))
	if len(names) == 0 {
		return errors.New("it lists no resources")
	}
	var err error
	for _, name := range names {
		err = errors.Join(err, ResourceReady(name, "True")(target))
	}
	return err
}

// AwaitLog waits for a line of the log that matches a regular expression, and returns it.
func (a *Agent) AwaitLog(pattern string) string {
	a.env.t.Helper()
	a.await(fmt.Sprintf("the agent logs %q", pattern), func() error {
		if len(a.LogLines(pattern)) == 0 {
			return errors.New("it has not")
		}
		return nil
	})
	return a.LogLines(pattern)[0]
}

// LogLines returns the lines of the log so far that match a regular expression.
func (a *Agent) LogLines(pattern string) []string {
	wanted := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Collect(strings.Lines(a.Log())), func(line string) bool { return !wanted.MatchString(line) })
}

// Stop sends SIGTERM and requires a clean exit.
func (a *Agent) Stop() {
	t := a.env.t
	t.Helper()
	must(t, a.Signal(syscall.SIGTERM))
	if code := a.AwaitExit(); code != 0 {
		t.Fatalf("the agent's exit code after SIGTERM is %d, want 0", code)
	}
}

// Kill sends SIGKILL.
func (a *Agent) Kill() { a.Process.Stop() }

// Start runs a stopped agent again, with the same flags, and does not wait.
func (a *Agent) Start() {
	a.env.t.Helper()
	must(a.env.t, a.Process.Start())
}

// Restart is Stop and then Start.
func (a *Agent) Restart() {
	a.env.t.Helper()
	a.Stop()
	a.Start()
}

// AwaitExit waits until the agent has ended, and returns its exit code.
func (a *Agent) AwaitExit() int {
	a.env.t.Helper()
	Eventually(a.env.t, "the agent exits", func() error {
		if a.Running() {
			return errors.New("it is running")
		}
		return nil
	})
	return a.ExitCode()
}

// await is Eventually for what only a running agent can bring about.
func (a *Agent) await(what string, check func() error) {
	t := a.env.t
	t.Helper()
	Eventually(t, what, func() error {
		running := a.Running()
		err := check()
		if err != nil && !running {
			t.Fatalf("the agent exited with code %d during the wait until %s", a.ExitCode(), what)
		}
		return err
	})
}

func (a *Agent) finish() {
	t := a.env.t
	a.Kill()
	log := a.Log()
	if Crashed(log) && !a.MayPanic {
		t.Errorf("the agent had a data race or crashed:\n%s", log)
	} else if t.Failed() {
		t.Logf("the log of the agent for %s ends:\n%s", a.env.Target, a.LogTail(100))
	}
}
