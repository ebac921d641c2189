package register

import (
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/config"
)

// valuesOf returns what the chart needs, beside its other values, to serve these workspaces.
func valuesOf(workspaces []*registered) ([]byte, error) {
	var values struct {
		Workspaces map[string]config.ChartWorkspace `json:"workspaces"`
	}
	values.Workspaces = map[string]config.ChartWorkspace{}
	for _, w := range workspaces {
		values.Workspaces[w.Origin] = config.ChartWorkspace{
			LogicalCluster: w.Name, Server: w.way.Server, RegisteredAt: w.RegisteredAt, DNSPort: w.DNSPort, Kubeconfig: string(w.Credential),
		}
	}
	return yaml.Marshal(values)
}
