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
		Long: `Run the name server for the workspaces that use the cluster NAME.

It answers a query for web.shop with the address of web.shop-ORIGIN, and listens at
one port for each workspace. The chart and register install it beside the agent.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Target = args[0]
			return nameserver.Run(cmd.Context(), options)
		},
	}
	flags, defaults := cmd.Flags(), config.Default()
	flags.StringVar(&options.Kubeconfig, "to-kubeconfig", "", "The kubeconfig `FILE` of the cluster. Without it, the Pod's ServiceAccount is used.")
	flags.StringVar(&options.Namespace, "agent-namespace", defaults.AgentNamespace, "The `NAME` of the cluster's namespace in which the agent is installed.")
	flags.StringVar(&options.Domain, "cluster-domain", defaults.ClusterDomain, "The `DOMAIN` in which the DNS names of the cluster's Services end.")
	flags.StringSliceVar(&options.Passthrough, "dns-passthrough", nil, "The `LIST` of the cluster's namespaces whose Services resolve in Pods under their own names, such as istio-system.")
	flags.StringSliceVar(&options.Forward, "forward", nil, "The `LIST` of the cluster's DNS servers, each as HOST:PORT. It defaults to those in /etc/resolv.conf.")
	flags.StringVar(&options.Listen, "listen", install.Listen, "The `ADDRESS` at which to serve the probes. DNS queries are taken at the same host.")
	return cmd
}
