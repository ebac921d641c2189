package main

import (
	"github.com/spf13/cobra"

	"github.com/kcp-syncer/syncer/internal/cli/access"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

func newKubeconfigCommand() *cobra.Command {
	home := connect.Source{Side: connect.Upstream}
	cmd := &cobra.Command{
		Use:   "kubeconfig WORKSPACE",
		Short: "Print a tenant's kubeconfig, which leads through the gateway",
		Long: `Print a kubeconfig that leads to WORKSPACE through the gateway.

The command takes the gateway's address and CA from the home. The kubeconfig holds no
credential, so you can hand it to anyone. Each user adds a token for the user "` + access.User + `".`,
		Example: `  syncer kubeconfig root:teams:shop --from-kubeconfig platform.kubeconfig > shop.kubeconfig
  kubectl --kubeconfig shop.kubeconfig config set-credentials ` + access.User + ` --token TOKEN`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := connect.Open(home)
			if err != nil {
				return err
			}
			defer server.Close()
			file, err := access.Print(cmd.Context(), server, args[0])
			if err == nil {
				_, err = cmd.OutOrStdout().Write(file)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&home.Kubeconfig, "from-kubeconfig", "", "The kubeconfig `FILE` of the home. Required.")
	flags.StringVar(&home.Context, "from-context", "", "The `NAME` of the context to use in --from-kubeconfig.")
	flags.StringVar(&home.Path, "from-cluster", "", "The home's `WORKSPACE`, such as root:platform, in place of the one in the kubeconfig.")
	return cmd
}
