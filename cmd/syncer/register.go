package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kcp-syncer/syncer/internal/cli/register"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/install"
)

const registerHelp = `Add a cluster to one or more workspaces, and print the manifests that run its agent.

In each workspace, the command makes the SyncTarget NAME and a ServiceAccount with
the least rights that the settings need. Give it the agent's settings, but an
administrator's kubeconfigs. It is safe to run again. The manifests that it prints
hold a credential.

With --under, the kubeconfig's workspace becomes the cluster's home instead, and
syncer onboard registers the cluster in every workspace below that path.

With --add or --upgrade, the settings come from the installed agent. With --values,
they come from the chart's values.`

const registerExample = `  syncer register east --from-kubeconfig kcp.kubeconfig --image IMAGE | kubectl apply -f -

  # With the chart: serve every workspace below root:teams.
  syncer register east --under root:teams --from-kubeconfig platform.kubeconfig --values values.yaml > home.yaml

  # Let an agent serve one more workspace.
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
	flags.StringVar(&request.Image, "image", "", "The container `IMAGE` of the agent.")
	flags.BoolVar(&request.NameServer, "name-server", true, "Install the name server, with which Pods resolve Services by the names of their namespaces in the workspace.")
	flags.StringVar(&request.Under, "under", "", "Make the kubeconfig's workspace the cluster's home, for all workspaces below this `PATH`, such as root:teams.")
	flags.StringVarP(&request.Selector, "selector", "l", "", "In a home, take only the Workspaces directly below --under whose labels match this `SELECTOR`, with all that lies within them.")
	flags.StringSliceVar(&request.LeaveOut, "leave-out", []string{"pods"}, "In a home, the `LIST` of resources to leave out of the export, which each workspace then gets as CRDs.")
	flags.BoolVar(&request.Add, "add", false, "Print only what an installed agent needs in order to serve these workspaces too.")
	flags.BoolVar(&request.Upgrade, "upgrade", false, "Migrate an installed agent, update its rights in its home or in all its workspaces, and print its manifests without credentials.")
	flags.StringArrayVar(&request.Values, "values", nil, "Take the settings from this `FILE` of the chart's values. Repeatable.")
	flags.BoolVar(&request.DryRun, "dry-run", false, "Change nothing. List on stderr what each workspace would get, and print the manifests with a placeholder for the token. Do not apply them.")
	flags.StringVar(&request.ThroughGateway, "through-gateway", "", "Send Pods through the gateway, which replaces Pods that already run. Also write a kubeconfig for users to `FILE`, unless that file exists.")
	flags.BoolVar(&request.Default, "default", false, "Run each namespace that names no target on this cluster.")
	flags.StringVar((*string)(&request.Export), "export", "", "Bind the APIs of this `WORKSPACE:NAME`, which syncer export has made, in place of publishing CRDs. Each workspace must be empty or already bind it. In a home, onboard keeps this export, the default is the home's export workloads, and an empty value means none.")
	flags.StringVar(&request.Route.Server, "agent-server", "", "The https `URL` at which the cluster reaches kcp, if that is not the kubeconfig's. Pods use it too, unless --workload-server is set.")
	flags.StringVar(&request.Route.CAFile, "agent-ca-file", "", "The PEM `FILE` with the CA for --agent-server. It defaults to the kubeconfig's CA.")
	flags.StringVar(&request.Route.Proxy, "agent-proxy", "", "The `URL` of the proxy through which the cluster reaches kcp and the gateway, or none. Without --agent-server, it defaults to the kubeconfig's proxy-url, unless that has a password.")
	addAgentSettings(flags, &request.Options)
	return cmd
}

// addAgentSettings adds the agent's flags, but for those that the argument and the manifests decide.
func addAgentSettings(flags *pflag.FlagSet, options *config.Options) {
	var all pflag.FlagSet
	options.AddFlags(&all)
	all.Lookup("to-kubeconfig").Usage = "The kubeconfig `FILE` of the cluster, from which to read its resources and the settings of an installed agent."
	all.VisitAll(func(f *pflag.Flag) {
		switch f.Name {
		case "sync-target-name", "leader-elect", "credentials-dir", "listen":
		default:
			flags.AddFlag(f)
		}
	})
}
