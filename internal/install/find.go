package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// Installation is an agent that is installed in a cluster, or that the chart's values are about to install.
type Installation struct {
	Agent
	// Source says where the settings were read.
	Source string
	// Charted says that the chart makes the agent's objects, so that register must not print them.
	Charted bool
	// EarlierRelease says that the settings are from an earlier release's ConfigMap, which lacks api.AnnotationNameServer.
	EarlierRelease bool
	Access
}

// Access is all that an agent has for kcp.
type Access struct {
	// Credentials has one for each workspace that the agent serves.
	Credentials []Credential
	// Home is nil unless the cluster shows that the agent has a home.
	Home *Credential
}

// Query says where to look for an installation.
type Query struct {
	Target, Namespace string
	// Values are files of the chart's values.
	Values []string
	// Cluster may be nil if there are Values.
	Cluster *connect.Server
}

// NotFound is the error for a cluster that shows no such agent.
type NotFound struct{ error }

// Find takes the settings from the values if there are any, and else from the cluster. It takes the credentials from both.
// With values, a NotFound error comes with all that the values say.
func Find(ctx context.Context, q Query) (Installation, error) {
	if len(q.Values) == 0 {
		found, err := q.readCluster(ctx)
		return found, q.explain(err)
	}
	found, err := q.readValues()
	if err != nil || q.Cluster == nil {
		return found, err
	}
	q.Namespace = found.AgentNamespace
	inCluster, err := q.readOnlyCredentials(ctx)
	found.Home = inCluster.Home
	for _, c := range inCluster.Credentials {
		i := slices.IndexFunc(found.Credentials, func(known Credential) bool { return known.Origin == c.Origin })
		if i < 0 {
			found.Credentials = append(found.Credentials, c)
			continue
		}
		// The cluster has the renewed token.
		found.Credentials[i].Kubeconfig = cmp.Or(c.Kubeconfig, found.Credentials[i].Kubeconfig)
	}
	return found, q.explain(err)
}

func (q Query) readValues() (Installation, error) {
	values, err := config.LoadValues(q.Values)
	if err != nil {
		return Installation{}, err
	}
	found := Installation{Source: "the values in " + strings.Join(q.Values, " and "), Charted: true, Agent: Agent{
		Options: values.Config.Options, NameServer: values.DNS.Installed(),
		WorkloadCA: []byte(values.WorkloadCA), GatewayCA: []byte(values.GatewayCA),
	}}
	if name := found.SyncTargetName; name != "" && name != q.Target {
		return Installation{}, fmt.Errorf("%s are for the cluster %s, and not for %s: check the name", found.Source, name, q.Target)
	}
	found.SyncTargetName = q.Target
	if found.AgentNamespace == config.Default().AgentNamespace {
		found.AgentNamespace = q.Namespace // The chart takes the release's namespace.
	}
	for _, origin := range slices.Sorted(maps.Keys(values.Workspaces)) {
		w := values.Workspaces[origin]
		found.Credentials = append(found.Credentials, Credential{
			Origin: origin, LogicalCluster: w.LogicalCluster, Kubeconfig: w.Kubeconfig, RegisteredAt: w.RegisteredAt, Charted: true,
		})
	}
	return found, nil
}
