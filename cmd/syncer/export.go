package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kcp-syncer/syncer/internal/cli/export"
	"github.com/kcp-syncer/syncer/internal/config"
)

const exportHelp = `Publish a cluster's APIs once, as an APIExport and a WorkspaceType of that name.

A workspace of that type is born with them, and costs kcp far less than one with
CRDs of its own. Run it for each cluster, and again when a cluster's APIs change
or the agents are upgraded. It never narrows a schema.

kcp gives a bound kind no field selectors, and calls none of the workspace's own
webhooks for it. So Pods are left out, and agents publish them as before.`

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
	settings.Lookup("from-kubeconfig").Usage = "`FILE` with an administrator's kubeconfig for the workspace that is to have the export"
	settings.Lookup("from-cluster").Usage = "that `WORKSPACE`, such as root:apis, in place of the kubeconfig's"
	settings.Lookup("to-kubeconfig").Usage = "kubeconfig `FILE` of the cluster, only read"
	for _, name := range []string{"from-kubeconfig", "from-context", "from-cluster", "to-kubeconfig", "to-context", "config", "resources", "mirror", "serve-only", "show"} {
		flags.AddFlag(settings.Lookup(name))
	}
	flags.StringArrayVar(&values, "values", nil, "`FILE` of the chart's values, from which to take those lists; repeatable")
	flags.StringSliceVar(&request.LeaveOut, "leave-out", []string{"pods"}, "`LIST` of the resources that each workspace is to get as CRDs all the same")
	flags.StringVar(&request.WebhookURL, "webhook-url", "", "the gateway's --webhook-url, for admission by the cluster; a later run keeps this `URL`")
	flags.StringVar(&request.WebhookCAFile, "webhook-ca-file", "", "PEM `FILE` by which kcp verifies the gateway there")
	flags.BoolVar(&request.DryRun, "dry-run", false, "say what would change, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("config", "values")
	return cmd
}
