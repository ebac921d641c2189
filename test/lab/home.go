package lab

import (
	"os"
	"strings"
)

// Enrol registers a cluster in a home, and applies the manifests. It returns the agent that these would run in a cluster with
// nodes. That has not started yet.
func (l *Lab) Enrol(name string, cluster, home *Endpoint, under string, flags ...string) (*Process, error) {
	manifests, err := Output(l.Command(l.Bin("syncer"), append([]string{
		"register", name, "--under=" + under, "--from-kubeconfig=" + home.Kubeconfig, "--image=lab.invalid/syncer:1",
	}, flags...)...))
	if err != nil {
		return nil, err
	}
	apply := cluster.Kubectl("apply", "--filename=-")
	apply.Stdin = strings.NewReader(manifests)
	if _, err := Output(apply); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.Dir, "agent-")
	return l.NewProcess(dir+".log", l.Bin("syncer"), append([]string{
		"--sync-target-name=" + name, "--to-kubeconfig=" + cluster.Kubeconfig, "--credentials-dir=" + dir, "--from-kubeconfig=" + dir,
	}, flags...)...), err
}

// NewOnboard returns the controller for a home. It has not started yet.
func (l *Lab) NewOnboard(home *Endpoint) *Process {
	return l.NewProcess(home.Kubeconfig+".onboard.log", l.Bin("syncer"), "onboard", "--from-kubeconfig="+home.Kubeconfig)
}
