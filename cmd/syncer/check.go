package main

import (
	"github.com/spf13/cobra"

	"github.com/kcp-syncer/syncer/internal/cli/check"
	"github.com/kcp-syncer/syncer/internal/config"
)

const checkHelp = `Test an agent's set-up, and compare its settings with its rights.

Without --from-kubeconfig, the command takes the settings and the credentials of the
agent that is installed in the cluster. To test an agent that you run yourself, give
that agent's flags, config file and credentials.

The command goes on after a failure, and exits with status 1 if there was any. It
leaves nothing on either server: its only write is an empty Secret in each workspace,
which it removes at once.`

func newCheckCommand() *cobra.Command {
	request := check.Request{Options: config.Default()}
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Test an agent's set-up, and compare its settings with its rights",
		Long:  checkHelp,
		Example: `  syncer check --sync-target-name east --to-kubeconfig east.kubeconfig   # the installed agent
  syncer check --sync-target-name east --to-kubeconfig east.kubeconfig --from-kubeconfig kcp.kubeconfig`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := request.Load(cmd.Flags()); err != nil {
				return err
			}
			request.Flags = cmd.Flags()
			return check.Run(cmd.Context(), request, cmd.OutOrStdout())
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringArrayVar(&request.Values, "values", nil, "Take the settings from this `FILE` of the chart's values. Repeatable.")
	request.AddFlags(cmd.Flags())
	return cmd
}
