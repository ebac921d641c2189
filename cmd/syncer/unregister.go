package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kcp-syncer/syncer/internal/cli/unregister"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

func newUnregisterCommand() *cobra.Command {
	var (
		request  unregister.Request
		yes      bool
		file     string
		upstream = connect.Source{Side: connect.Upstream}
		cluster  = connect.Source{Side: connect.Cluster}
	)
	cmd := &cobra.Command{
		Use:   "unregister NAME",
		Short: "Take a cluster out of a workspace",
		Long: `Take the cluster NAME out of a workspace. In the cluster's home, take it out of
the home and of all the workspaces that it has from there.

The command lists what it will delete, and asks before it does. It never deletes a
PersistentVolumeClaim, and can be run again after a failure.`,
		Example: `  syncer unregister east --from-kubeconfig kcp.kubeconfig           # the agent drains the cluster
  syncer unregister east --from-kubeconfig kcp.kubeconfig --force   # the cluster is gone for good
  syncer unregister east --to-kubeconfig east.kubeconfig            # the workspace is gone for good`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch {
			case upstream.Kubeconfig == "" && cluster.Kubeconfig == "":
				return errors.New("give --from-kubeconfig, or --to-kubeconfig if the workspace is gone")
			case upstream.Kubeconfig == "" && request.Force:
				return errors.New("--force frees objects in the workspace: give --from-kubeconfig")
			}
			if request.Kinds, err = kindsIn(file); err != nil {
				return err
			}
			if request.Upstream, err = openIfGiven(upstream); err != nil {
				return err
			}
			if request.Cluster, err = openIfGiven(cluster); err != nil {
				return err
			}
			request.Target, request.UpstreamSource, request.Out = args[0], upstream, cmd.OutOrStdout()
			request.Confirm = func() bool { return yes || ask(cmd) }
			return request.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&upstream.Kubeconfig, "from-kubeconfig", "", "The `FILE` with an administrator's kubeconfig for the workspace.")
	flags.StringVar(&upstream.Context, "from-context", "", "The `NAME` of the context to use in --from-kubeconfig.")
	flags.StringVar(&upstream.Path, "from-cluster", "", "The `WORKSPACE`, such as root:team, in place of the one in the kubeconfig.")
	flags.StringVar(&cluster.Kubeconfig, "to-kubeconfig", "", "Also delete the workspace's copies and credential from the cluster of this kubeconfig `FILE`. With its last workspace, the agent is deleted too.")
	flags.StringVar(&cluster.Context, "to-context", "", "The `NAME` of the context to use in the cluster's kubeconfig.")
	flags.StringVar(&request.Origin, "origin", "", "The `ORIGIN` of the workspace whose copies are to be deleted. It is needed if the config file sets an origin, or if you give only --to-kubeconfig and the cluster knows of several workspaces.")
	flags.StringVar(&file, "config", "", "The agent's config `FILE`, for what it says about custom kinds.")
	flags.BoolVar(&request.Force, "force", false, "Do not wait for the agent: delete the SyncTarget and take its finalizers off. Use this only if the cluster is gone for good.")
	flags.BoolVarP(&yes, "yes", "y", false, "Do not ask for confirmation.")
	flags.DurationVar(&request.Timeout, "timeout", 10*time.Minute, "How long to wait for the objects to leave the cluster.")
	return cmd
}

func kindsIn(file string) ([]config.Kind, error) {
	options, flags := config.Default(), pflag.NewFlagSet("", pflag.ContinueOnError)
	if file == "" {
		return nil, nil
	}
	options.AddFlags(flags)
	err := errors.Join(flags.Set("config", file), options.Load(flags))
	return options.Kinds, err
}

func openIfGiven(source connect.Source) (*connect.Server, error) {
	if source.Kubeconfig == "" {
		return nil, nil
	}
	return connect.Open(source)
}

func ask(cmd *cobra.Command) bool {
	_, _ = fmt.Fprint(cmd.ErrOrStderr(), "Go on? [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
