package installed

import (
	"maps"
	"slices"
	"strings"

	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/config"
)

func inValues(files []string) (*Agent, error) {
	values, err := config.LoadValues(files)
	if err != nil {
		return nil, err
	}
	agent := &Agent{
		Source: "the values in " + strings.Join(files, " and "), Options: values.Config.Options, Charted: true,
		DNSImage: install.DefaultDNSImage, WorkloadCA: []byte(values.WorkloadCA), GatewayCA: []byte(values.GatewayCA),
	}
	if values.DNS.Image != nil {
		agent.DNSImage = *values.DNS.Image
	}
	for _, origin := range slices.Sorted(maps.Keys(values.Workspaces)) {
		agent.Workspaces = append(agent.Workspaces, Workspace{Origin: origin, ChartWorkspace: values.Workspaces[origin], Charted: true})
	}
	return agent, nil
}
