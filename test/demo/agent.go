package main

import (
	"path/filepath"
	"strings"

	"github.com/kcp-syncer/syncer/test/lab"
)

// agent is the syncer of one cluster.
type agent struct{ *lab.Process }

// startAgent prints the command, with the sides' names for their kubeconfigs, and runs it.
func startAgent(l *lab.Lab, up, down side, target string, flags ...string) (agent, error) {
	args := func(from, to string) []string {
		return append([]string{"--from-kubeconfig", from, "--to-kubeconfig", to, "--sync-target-name", target}, flags...)
	}
	prompt("agent", "syncer "+typed(args(strings.ToUpper(up.name), strings.ToUpper(down.name))))
	a := agent{l.NewProcess(filepath.Join(l.Dir, "agent-"+target+".log"), l.Bin("syncer"), args(up.Kubeconfig, down.Kubeconfig)...)}
	return a, a.Start()
}

// await repeats a kubectl command until it succeeds, for as long as the agent runs.
func (a agent) await(s side, args ...string) (out string, err error) {
	err = a.Await(func() error {
		out, err = lab.Output(s.kubectl(args...))
		return err
	})
	return out, err
}
