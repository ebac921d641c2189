package main

import (
	"github.com/spf13/cobra"

	"github.com/kcp-syncer/syncer/internal/cli/nameserver"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/install"
)

func newNameServerCommand() *cobra.Command {
	var options nameserver.Options
	cmd := &cobra.Command{
		Use:   "name-server NAME",
		Short: "Resolve upstream's Service names for the Pods of all workspaces",
		Long: `Answer for web.shop with the address of web.shop-ORIGIN, at a port for each workspace
of the cluster NAME. The chart and register install this beside the agent.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Target = args[0]
			return nameserver.Run(cmd.Context(), options)
		},
	}
	flags, defaults := cmd.Flags(), config.Default()
	flags.StringVar(&options.Kubeconfig, "to-kubeconfig", "", "kubeconfig `FILE` of the cluster (default in-cluster)")
	flags.StringVar(&options.Namespace, "agent-namespace", defaults.AgentNamespace, "`NAMESPACE` with the workspaces' Services")
	flags.StringVar(&options.Domain, "cluster-domain", defaults.ClusterDomain, "the cluster's DNS `DOMAIN`")
	flags.StringSliceVar(&options.Passthrough, "dns-passthrough", nil, "`LIST` of the cluster's namespaces that keep their names")
	flags.StringSliceVar(&options.Forward, "forward", nil, "`LIST` of the cluster's DNS servers, as HOST:PORT (default those of /etc/resolv.conf)")
	flags.StringVar(&options.Listen, "listen", install.Listen, "`ADDRESS` of the probes; questions are taken at its host too")
	return cmd
}
