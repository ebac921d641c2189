package main

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/pkg/syncer"
)

// gcPercent is below Go's default of 100. Most of the agent's heap is JSON in caches, which the collector need not look into.
const gcPercent = 30

func collectEarly() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}

const rootHelp = `Run the workloads of kcp workspaces in a physical cluster.

The agent copies the objects that are placed on this cluster, points their Pods
at kcp for their API server, and sends their status back. It only dials out, and
keeps no state of its own.

It needs --from-kubeconfig and --sync-target-name. SIGTERM or SIGINT stops it with
status 0, and a second signal kills it.`

const rootExample = `  # Serve the workspace root:team as the cluster "east".
  syncer --from-kubeconfig kcp.kubeconfig --from-cluster root:team \
    --to-kubeconfig east.kubeconfig --sync-target-name east

  # Then, in that workspace, place a namespace on it.
  kubectl label namespace shop kcp-syncer.dev/target=east

  # Sync a custom resource too, and say where it holds its PodSpec.
  syncer --from-kubeconfig kcp.kubeconfig --sync-target-name east \
    --pod-spec-path rollouts.argoproj.io=spec.template.spec`

func newRootCommand() *cobra.Command {
	options := config.Default()
	cmd := &cobra.Command{
		Use:           "syncer",
		Long:          rootHelp,
		Example:       rootExample,
		Args:          noArguments,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := options.Load(cmd.Flags()); err != nil {
				return err
			}
			if options.LogFormat == "json" {
				logJSON(cmd.ErrOrStderr())
			}
			collectEarly()
			return syncer.Run(cmd.Context(), options)
		},
	}
	cmd.Flags().SortFlags = false
	options.AddFlags(cmd.Flags())
	cmd.PersistentFlags().AddFlag(verbosityFlag())
	cmd.SetFlagErrorFunc(pointToHelp)
	cmd.AddCommand(newRegisterCommand(), newExportCommand(), newOnboardCommand(), newKubeconfigCommand(), newCheckCommand(), newStatusCommand(), newRenderCommand(),
		newUnregisterCommand(), newGatewayCommand(), newNameServerCommand(), newHostsCommand(), newVersionCommand())
	return cmd
}

// verbosityFlag returns klog's -v without its dozen flags about log files.
func verbosityFlag() *pflag.Flag {
	var all flag.FlagSet
	klog.InitFlags(&all)
	v := pflag.PFlagFromGoFlag(all.Lookup("v"))
	v.Usage = "The `LEVEL` of detail in the log. A level above 7 counts as 7, since request bodies, and so Secrets, would show."
	v.Value = cappedVerbosity{v.Value}
	return v
}

// Above this level client-go logs the bodies of requests and answers, with the tokens and Secrets in them.
const highestVerbosity = 7

type cappedVerbosity struct{ pflag.Value }

func (v cappedVerbosity) Set(text string) error {
	level, err := strconv.Atoi(text)
	if err != nil {
		return err
	}
	return v.Value.Set(strconv.Itoa(min(level, highestVerbosity)))
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return pointToHelp(cmd, fmt.Errorf("unknown command or stray argument %q", args[0]))
	}
	return nil
}

func pointToHelp(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}
