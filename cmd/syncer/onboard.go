package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/kcp-syncer/syncer/internal/cli/onboard"
	"github.com/kcp-syncer/syncer/internal/cli/register"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/install"
)

const onboardHelp = `Register a cluster in every workspace under a path, at any depth.

For each workspace, the command does what register --add does, with the installed
agent's settings, and applies the result to the cluster. It passes over workspaces
that the agent already serves, so you can run it again, or leave it running with --every.`

func newOnboardCommand() *cobra.Command {
	request := onboard.Request{Register: register.Request{Options: config.Default(), Log: io.Discard}}
	each := &request.Register
	cmd := &cobra.Command{
		Use:     "onboard NAME",
		Short:   "Add a cluster to every workspace under a path",
		Long:    onboardHelp,
		Example: "  syncer onboard east --under root:teams --from-kubeconfig kcp.kubeconfig --to-kubeconfig east.kubeconfig --every 1m",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			each.Listen = install.Listen
			each.SyncTargetName, each.Flags, request.Out = args[0], cmd.Flags(), cmd.OutOrStdout()
			return request.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&request.Under, "under", "", "The `WORKSPACE` below which to look, such as root:teams. That workspace itself is not registered.")
	flags.StringVarP(&request.Selector, "selector", "l", "", "Take only the Workspaces whose labels match this `SELECTOR`. Workspaces within one that does not match are still considered.")
	flags.DurationVar(&request.Every, "every", 0, "Keep running, and look for new workspaces at this interval.")
	flags.StringArrayVar(&each.FromKubeconfig, "from-kubeconfig", nil, "The kubeconfig `FILE` of a user who administers all those workspaces.")
	flags.StringVar(&each.FromContext, "from-context", "", "The `NAME` of the context to use in --from-kubeconfig.")
	flags.StringVar(&each.ToKubeconfig, "to-kubeconfig", "", "The kubeconfig `FILE` of the cluster in which the agent is installed.")
	flags.StringVar(&each.ToContext, "to-context", "", "The `NAME` of the context to use in the cluster's kubeconfig.")
	flags.StringVar(&each.AgentNamespace, "agent-namespace", each.AgentNamespace, "The `NAME` of the cluster's namespace in which the agent is installed.")
	flags.BoolVar(&each.DryRun, "dry-run", false, "Say which workspaces are new, and change nothing.")
	addWorkspaceFlags(flags, each)
	return cmd
}
