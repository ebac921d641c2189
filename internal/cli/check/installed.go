package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// Request says what to check.
type Request struct {
	config.Options
	// Flags tells which settings were given. Only those replace an installed agent's.
	Flags *pflag.FlagSet
	// Values are files of the chart's values, which then have the settings.
	Values []string
}

// standIn is this machine in an agent's place: its settings, with the files that they name in a folder.
type standIn struct {
	options config.Options
	// source is empty if the settings are all given, and user if the credentials are.
	source, user string
	// home is the file with the credential for the home, if the agent has one.
	dir, home string
}

// standIn takes the credentials of the installed agent, unless kubeconfigs of workspaces are given.
func (r Request) standIn(ctx context.Context) (standIn, error) {
	s, hasCredentials := standIn{options: r.Options}, len(r.FromKubeconfig)+len(r.Workspaces) > 0
	switch {
	case len(r.Values) > 0 && r.ConfigFile != "":
		return s, errors.New("--values and --config both hold the settings: give one of them")
	case len(r.Values) == 0 && (hasCredentials || r.ConfigFile != ""):
		return s, nil
	case r.SyncTargetName == "":
		return s, errors.New("name the cluster with --sync-target-name. To check an agent that is not installed, give its --from-kubeconfig too")
	}
	query := install.Query{Target: r.SyncTargetName, Namespace: r.AgentNamespace, Values: r.Values}
	if !hasCredentials {
		cluster, err := connect.Open(connect.Source{Side: connect.Cluster, Kubeconfig: r.ToKubeconfig, Context: r.ToContext})
		if err != nil {
			return s, err
		}
		defer cluster.Close()
		query.Cluster = cluster
	}
	agent, err := install.Find(ctx, query)
	if err != nil {
		return s, err
	}
	// Only now: the agent's own Pod, in which this may run with given settings, has no folder to write to.
	if s.dir, err = os.MkdirTemp("", "syncer-check-"); err != nil {
		return s, err
	}
	s.source, s.options = agent.Source, config.Override(agent.Options, r.Options, r.Flags)
	err = errors.Join(
		s.writeCA(&s.options.WorkloadCAFile, "workload-ca.crt", agent.WorkloadCA),
		s.writeCA(&s.options.GatewayCAFile, "gateway-ca.crt", agent.GatewayCA))
	if err != nil || hasCredentials {
		return s, err
	}
	err = s.takeCredentials(agent)
	return s, err
}

func (s *standIn) writeCA(setting *string, name string, ca []byte) error {
	if *setting != "" || len(ca) == 0 {
		return nil
	}
	*setting = filepath.Join(s.dir, name)
	return os.WriteFile(*setting, ca, 0o600)
}

func (s *standIn) takeCredentials(agent install.Installation) error {
	o := &s.options
	if len(agent.Credentials) == 0 && agent.Home == nil {
		return fmt.Errorf("the agent %s serves no workspace yet: give it one with syncer register", o.SyncTargetName)
	}
	o.LeaderElect, o.CredentialsDir, o.Listen = true, s.dir, install.Listen
	s.user = "system:serviceaccount:" + o.AgentNamespace + ":" + api.InstallName(o.SyncTargetName)
	for _, w := range agent.Credentials {
		spec := agent.Policy(w.Origin)
		spec.Kubeconfig = filepath.Join(s.dir, install.WorkspaceName(w.Origin))
		if err := writeCredential(spec.Kubeconfig, w); err != nil {
			return err
		}
		o.Workspaces = append(o.Workspaces, spec)
	}
	if agent.Home == nil {
		return nil
	}
	s.home = filepath.Join(s.dir, credentials.HomeFile)
	if len(o.Workspaces) == 0 {
		o.FromKubeconfig = []string{filepath.Join(s.dir, "none")} // The settings are not valid without a folder, although it may be empty.
		if err := os.Mkdir(o.FromKubeconfig[0], 0o700); err != nil {
			return err
		}
	}
	return writeCredential(s.home, *agent.Home)
}

// writeCredential writes a kubeconfig without contexts for one that is missing or malformed, so that only its own checks fail.
func writeCredential(path string, c install.Credential) error {
	file := []byte("{}")
	if server, user, err := c.Access(); err == nil {
		if file, err = install.Kubeconfig(server, user); err != nil {
			return err
		}
	}
	return os.WriteFile(path, file, 0o600)
}
