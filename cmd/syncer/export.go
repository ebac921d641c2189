package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kcp-syncer/syncer/internal/cli/export"
	"github.com/kcp-syncer/syncer/internal/config"
)

const exportHelp = `Publish a cluster's APIs once, as an APIExport and a WorkspaceType called NAME.

A new workspace of that type has the APIs from the start, and costs kcp far less
than a workspace with CRDs of its own. Run the command for each cluster, and again
when a cluster's APIs change or the agents are upgraded. It never narrows a schema.

For a kind that comes from an export, kcp calls none of the workspace's own webhooks,
and kcp 0.32 offers no field selectors. So Pods are left out by default, and the agents
publish them as a CRD in each workspace.

A cluster that has a home does not need this command, because onboard keeps its export.`

func newExportCommand() *cobra.Command {
	request := export.Request{Options: config.Default()}
	var values []string
	// Only some of the agent's flags are offered, but its config file may have any setting.
	var settings pflag.FlagSet
	request.AddFlags(&settings)
	cmd := &cobra.Command{
		Use:     "export NAME",
		Short:   "Publish a cluster's APIs once, for many workspaces",
		Long:    exportHelp,
		Example: "  syncer export workloads --from-kubeconfig kcp.kubeconfig --from-cluster root:apis --to-kubeconfig east.kubeconfig",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := request.Load(cmd.Flags()); err != nil {
				return err
			}
			if len(values) > 0 {
				charted, err := config.LoadValues(values)
				if err != nil {
					return err
				}
				request.Options = config.Override(charted.Config.Options, request.Options, cmd.Flags())
			}
			request.Name, request.Out = args[0], cmd.OutOrStdout()
			return request.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	settings.Lookup("from-kubeconfig").Usage = "The `FILE` with an administrator's kubeconfig for the workspace that is to hold the export."
	settings.Lookup("from-cluster").Usage = "The `WORKSPACE` that is to hold the export, such as root:apis, in place of the kubeconfig's."
	settings.Lookup("to-kubeconfig").Usage = "The kubeconfig `FILE` of the cluster. The command only reads from the cluster."
	for _, name := range []string{"from-kubeconfig", "from-context", "from-cluster", "to-kubeconfig", "to-context", "config", "resources", "mirror", "serve-only", "show"} {
		flags.AddFlag(settings.Lookup(name))
	}
	flags.StringArrayVar(&values, "values", nil, "Take the lists of resources from this `FILE` of the chart's values. Repeatable.")
	flags.StringSliceVar(&request.LeaveOut, "leave-out", []string{"pods"}, "The `LIST` of resources to leave out of the export, which each workspace then gets as CRDs. What is already in the export stays.")
	flags.StringVar(&request.WebhookURL, "webhook-url", "", "The `URL` at which kcp reaches the gateway's listener for webhooks, for --cluster-admission. A later run keeps it.")
	flags.StringVar(&request.WebhookCAFile, "webhook-ca-file", "", "The PEM `FILE` with the CA by which kcp verifies that listener. A later run keeps it.")
	flags.BoolVar(&request.DryRun, "dry-run", false, "Say what would change, and change nothing.")
	cmd.MarkFlagsMutuallyExclusive("config", "values")
	return cmd
}
