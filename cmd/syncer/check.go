package main

import (
	"github.com/spf13/cobra"

	"github.com/kcp-syncer/syncer/internal/command/check"
	"github.com/kcp-syncer/syncer/internal/config"
)

const checkHelp = `Test an agent's set-up before it runs.

Give it the agent's own flags, config file and credentials. It goes on after a
failure, exits with 1 if there was any, and leaves nothing on either server.
Its only write is an empty Secret in each workspace, which it removes at once.`

func newCheckCommand() *cobra.Command {
	options := config.Default()
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Test an agent's set-up before it runs",
		Long:    checkHelp,
		Example: "  syncer check --from-kubeconfig kcp.kubeconfig --to-kubeconfig east.kubeconfig --sync-target-name east",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := options.Load(cmd.Flags()); err != nil {
				return err
			}
			return check.Run(cmd.Context(), options, cmd.OutOrStdout())
		},
	}
	cmd.Flags().SortFlags = false
	options.AddFlags(cmd.Flags())
	return cmd
}
