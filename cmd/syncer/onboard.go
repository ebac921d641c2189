package main

import (
	"github.com/spf13/cobra"

	"github.com/kcp-syncer/syncer/internal/cli/onboard"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

const onboardHelp = `Keep a home's clusters registered in all the workspaces that they select.

This controller talks only to kcp. It reads the clusters that register --under has
put into the home. It gives each selected workspace their SyncTargets, their rights
and the home's Placements, and leaves the credentials in the home for the agents to
fetch. It also keeps the export up to date, and has the agents remove a workspace
that is deleted.

Several replicas can run. One works, and the others stand by. The gateway's chart
runs the command if you set onboard.kubeconfigSecret.`

func newOnboardCommand() *cobra.Command {
	options := onboard.Options{Home: connect.Source{Side: connect.Upstream, Patient: true}}
	cmd := &cobra.Command{
		Use:     "onboard",
		Short:   "Keep a home's clusters registered in every workspace below a path",
		Long:    onboardHelp,
		Example: "  syncer onboard --from-kubeconfig platform.kubeconfig",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			collectEarly()
			return onboard.Run(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Home.Kubeconfig, "from-kubeconfig", "", "The kubeconfig `FILE` of the home. Its user must also administer all the selected workspaces. Required.")
	flags.StringVar(&options.Home.Context, "from-context", "", "The `NAME` of the context to use in --from-kubeconfig.")
	flags.StringVar(&options.Home.Path, "from-cluster", "", "The home's `WORKSPACE`, such as root:platform, in place of the one in the kubeconfig.")
	flags.StringVar(&options.WebhookURL, "webhook-url", "", "The `URL` at which kcp reaches the gateway's listener for webhooks. With it, writes to the export's kinds get their defaults, and the clusters validate them.")
	flags.StringVar(&options.WebhookCAFile, "webhook-ca-file", "", "The PEM `FILE` with the CA by which kcp verifies that listener. It is read again when it changes.")
	flags.StringVar(&options.Listen, "listen", "", "The `ADDRESS` at which to serve /healthz and /readyz over plain HTTP.")
	return cmd
}
