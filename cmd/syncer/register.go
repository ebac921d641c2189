package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kcp-syncer/syncer/internal/cli/register"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/install"
)

const registerHelp = `Add a cluster to one or more workspaces, and print the manifests that run its agent.

In each workspace it makes the SyncTarget, and an account with the least rights
that the settings need. It takes the agent's settings, with an administrator's
kubeconfigs, and can be run again. The manifests hold a credential.

With --add or --upgrade it takes the settings from the installed agent, and with
--values from the chart's values, so that they are written only once.`

const registerExample = `  syncer register east --from-kubeconfig kcp.kubeconfig --image IMAGE | kubectl apply -f -

  # Let that agent serve one more workspace.
  syncer register east --add --from-kubeconfig team.kubeconfig --to-context east | kubectl apply -f -

  # Upgrade it, and its rights in all its workspaces.
  syncer register east --upgrade --from-kubeconfig kcp.kubeconfig --to-context east --image IMAGE | kubectl apply -f -

  # With the chart: print the values that let it serve a workspace.
  syncer register east --from-kubeconfig kcp.kubeconfig --values values.yaml > workspace.yaml`

func newRegisterCommand() *cobra.Command {
	request := register.Request{Options: config.Default()}
	cmd := &cobra.Command{
		Use:     "register NAME",
		Short:   "Add a cluster to workspaces, and print its manifests",
		Long:    registerHelp,
		Example: registerExample,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Listen = install.Listen
			if err := request.Load(cmd.Flags()); err != nil {
				return err
			}
			request.SyncTargetName, request.Flags, request.Log = args[0], cmd.Flags(), cmd.ErrOrStderr()
			manifests, err := request.Run(cmd.Context())
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(manifests)
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&request.Image, "image", "", "the agent's `IMAGE`")
	flags.BoolVar(&request.NameServer, "name-server", true, "install the name server, with which Pods resolve Services by their upstream namespaces")
	flags.BoolVar(&request.Add, "add", false, "print only what an installed agent needs to serve these workspaces too")
	flags.BoolVar(&request.Upgrade, "upgrade", false, "migrate an installed agent, update its rights in all its workspaces, and print its manifests without credentials")
	flags.StringArrayVar(&request.Values, "values", nil, "`FILE` of the chart's values, from which to take the settings; repeatable")
	flags.BoolVar(&request.DryRun, "dry-run", false, "change nothing, and print the manifests with no real token")
	flags.StringVar(&request.ThroughGateway, "through-gateway", "", "send Pods through the gateway, and write to `FILE` a kubeconfig that sends users through it")
	addWorkspaceFlags(flags, &request)
	addAgentSettings(flags, &request.Options)
	return cmd
}

// addWorkspaceFlags adds those that say what each workspace gets.
func addWorkspaceFlags(flags *pflag.FlagSet, request *register.Request) {
	flags.BoolVar(&request.Default, "default", false, "run each namespace that names no target on this cluster")
	flags.StringVar((*string)(&request.Export), "export", "", "bind this `WORKSPACE:NAME` from syncer export in each workspace, which must be empty or have it")
	flags.StringVar(&request.Route.Server, "agent-server", "", "https `URL` at which the cluster reaches kcp (default the kubeconfig's)")
	flags.StringVar(&request.Route.CAFile, "agent-ca-file", "", "PEM `FILE` with the CA for that address (default the kubeconfig's)")
	flags.StringVar(&request.Route.Proxy, "agent-proxy", "", "`URL` of the proxy through which the cluster reaches kcp and the gateway, or none (default the kubeconfig's)")
}

// addAgentSettings adds the agent's flags, but for those that the argument and the manifests decide.
func addAgentSettings(flags *pflag.FlagSet, options *config.Options) {
	var all pflag.FlagSet
	options.AddFlags(&all)
	all.Lookup("to-kubeconfig").Usage = "kubeconfig `FILE` of the cluster: for its resources, and the settings of an installed agent"
	all.VisitAll(func(f *pflag.Flag) {
		switch f.Name {
		case "sync-target-name", "leader-elect", "credentials-dir", "listen":
		default:
			flags.AddFlag(f)
		}
	})
}
