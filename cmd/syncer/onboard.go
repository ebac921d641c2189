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

It does for each what register --add does, with the installed agent's settings, and
applies the outcome to the cluster. It leaves alone those that the agent serves, so
it can be run again, or left running with --every.`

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
	flags.StringVar(&request.Under, "under", "", "`WORKSPACE` below which to look, such as root:teams")
	flags.StringVarP(&request.Selector, "selector", "l", "", "take only the Workspaces whose labels match this `SELECTOR`")
	flags.DurationVar(&request.Every, "every", 0, "keep running, and look again after this long")
	flags.StringArrayVar(&each.FromKubeconfig, "from-kubeconfig", nil, "`FILE` whose user administers all those workspaces")
	flags.StringVar(&each.FromContext, "from-context", "", "`NAME` of its context")
	flags.StringVar(&each.ToKubeconfig, "to-kubeconfig", "", "kubeconfig `FILE` of the cluster in which the agent is installed")
	flags.StringVar(&each.ToContext, "to-context", "", "`NAME` of its context")
	flags.StringVar(&each.AgentNamespace, "agent-namespace", each.AgentNamespace, "the agent's `NAMESPACE`")
	flags.BoolVar(&each.DryRun, "dry-run", false, "say which workspaces are new, and change nothing")
	addWorkspaceFlags(flags, each)
	return cmd
}
