package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/test/lab"
)

// timeCommands runs each command once. Where kubectl can do like work in the plain cluster, that is the peer.
func (s *site) timeCommands() {
	from, to, manifests := "--from-kubeconfig="+s.Kubeconfig, "--to-kubeconfig="+s.cluster.Kubeconfig, s.writeManifests()
	spare, home, teams := s.newLoad("spare", 0, 1), s.newLoad("home", 0, 1), got(s.kcp.NewWorkspace("teams"))
	s.rest()
	for _, c := range []struct {
		name           string
		ours, kubectls []string
	}{
		{"version", []string{"version"}, []string{"version", "--client"}},
		{"render", []string{"render", "-f", manifests}, []string{"label", "--local", "-f", manifests, "-o", "yaml", "seen=true"}},
		{"render --diff", []string{"render", "--diff", "-f", manifests}, nil},
		{"status", []string{"status", from}, []string{"get", "deployments,services,events", "-A"}},
		{"status -n", []string{"status", from, "-n", s.namespaceOf(0)}, []string{"get", "deployments,services,events", "-n", s.mapped}},
		{"check", append([]string{"check", from, to, "--sync-target-name=" + target}, s.agentFlags...), nil},
		{"register", []string{"register", "west", from, to, "--image=lab.invalid/syncer:1"}, nil},
		{"register --under", append([]string{"register", "north", "--from-kubeconfig=" + home.Kubeconfig, "--under=" + teams.Path, "--image=lab.invalid/syncer:1"}, s.agentFlags...), nil},
		{"kubeconfig", []string{"kubeconfig", teams.Path + ":shop", "--from-kubeconfig=" + home.Kubeconfig}, nil},
		{"export", []string{"export", "workloads", "--from-kubeconfig=" + spare.Kubeconfig, to}, nil},
		{"unregister", []string{"unregister", target, from, "--yes", "--timeout=4m"}, nil},
	} {
		s.timeCommand("syncer "+c.name, agentName, s.lab.Command(s.lab.Bin("syncer"), c.ours...))
		if c.kubectls != nil {
			s.timeCommand("syncer "+c.name, peerName, s.cluster.Kubectl(c.kubectls...))
		}
	}
}

func (s *site) timeCommand(name, column string, command *exec.Cmd) {
	s.record(name, column, 1000*seconds(func() { got(lab.Output(command)) }))
}

// writeManifests returns the name of a file with all of the workspace's apps.
func (s *site) writeManifests() string {
	var documents [][]byte
	for i := range s.load.count {
		for _, p := range s.app(i) {
			documents = append(documents, got(yaml.Marshal(p.object)))
		}
	}
	name := filepath.Join(s.lab.Dir, "apps.yaml")
	must(os.WriteFile(name, bytes.Join(documents, []byte("---\n")), 0o600))
	return name
}
