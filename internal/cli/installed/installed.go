// Package installed reads an agent's settings from the one place where they are written: the cluster, or the chart's
// values. So no command has to be given them again.
package installed

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Agent is how one is installed, or is about to be.
type Agent struct {
	// Source says where the settings were read.
	Source  string
	Options config.Options
	// Image is empty where the chart has it, and DNSImage where there are no name servers.
	Image, DNSImage       string
	WorkloadCA, GatewayCA []byte
	// Charted says that the chart makes the agent, and register must not.
	Charted bool
	// FirstRelease says that the first release wrote the settings. Its agent refuses the keys that came later.
	FirstRelease bool
	Workspaces   []Workspace
	SharedDNS    SharedDNS
	// DNSPorts has each name server's Service in the cluster by its origin, also if the workspace's Secret has gone: the
	// port on the shared one, or zero.
	DNSPorts map[string]int
}

// SharedDNS is the state of the name server that an agent's workspaces can share.
type SharedDNS int

// The states. It is unknown unless the agent was found in the cluster.
const (
	SharedDNSUnknown SharedDNS = iota
	SharedDNSAbsent
	SharedDNSStarting
	SharedDNSReady
)

// Workspace is one that it serves.
type Workspace struct {
	Origin string
	config.ChartWorkspace
	// DNSImage is that of the name server that it has to itself in the cluster, if any.
	DNSImage string
	// Charted says that the chart makes its name server and its roles.
	Charted bool
}

// Query says where to look.
type Query struct {
	Target, Namespace string
	// Values are files of the chart's values.
	Values []string
	// Cluster is nil if that is not to be asked.
	Cluster *connect.Source
}

// NotFound is the error for a cluster that shows no such agent.
type NotFound struct{ error }

// Find takes the settings from the values, if there are any, and the workspaces from both places.
func Find(ctx context.Context, q Query) (*Agent, error) {
	if len(q.Values) == 0 {
		return inCluster(ctx, q)
	}
	agent, err := inValues(q.Values)
	if err != nil {
		return nil, err
	} else if name := agent.Options.SyncTargetName; name != "" && name != q.Target {
		return nil, fmt.Errorf("%s are for the cluster %s, and not for %s: check the name", agent.Source, name, q.Target)
	}
	if agent.Options.AgentNamespace == config.Default().AgentNamespace {
		agent.Options.AgentNamespace = q.Namespace // The chart takes the release's.
	}
	if q.Cluster == nil {
		return agent, nil
	}
	q.Namespace = agent.Options.AgentNamespace
	there, err := servedIn(ctx, q)
	agent.SharedDNS, agent.DNSPorts = there.SharedDNS, there.DNSPorts
	for _, w := range there.Workspaces {
		if i := slices.IndexFunc(agent.Workspaces, func(known Workspace) bool { return known.Origin == w.Origin }); i < 0 {
			agent.Workspaces = append(agent.Workspaces, w)
		} else {
			agent.Workspaces[i].Kubeconfig = cmp.Or(w.Kubeconfig, agent.Workspaces[i].Kubeconfig) // The cluster's has the renewed token.
		}
	}
	return agent, err
}

// Policy returns the settings that the workspace of that origin has of its own.
func (a *Agent) Policy(origin string) config.Workspace {
	for _, w := range a.Options.Workspaces {
		if path.Base(w.Kubeconfig) == install.WorkspaceName(origin) {
			w.Kubeconfig, w.Context, w.Path = "", "", ""
			return w
		}
	}
	return config.Workspace{}
}

// Idle returns the settings of the workspaces that have no credential at present.
func (a *Agent) Idle() []config.Workspace {
	return slices.DeleteFunc(slices.Clone(a.Options.Workspaces), func(policy config.Workspace) bool {
		return slices.ContainsFunc(a.Workspaces, func(w Workspace) bool { return path.Base(policy.Kubeconfig) == install.WorkspaceName(w.Origin) })
	})
}

// OriginOf returns the one that a workspace has in this agent, where the operator may have set another.
func (a *Agent) OriginOf(id workspace.WorkspaceID, target string) string {
	for _, w := range a.Workspaces {
		if w.LogicalCluster == id.Name.String() && a.Policy(w.Origin).Origin != "" {
			return w.Origin
		}
	}
	return id.Origin(target)
}
