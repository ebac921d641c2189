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
		Long:  "Take a cluster out of a workspace. It says what it will delete, and asks. Claims are never deleted.",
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
	flags.StringVar(&upstream.Kubeconfig, "from-kubeconfig", "", "an administrator's kubeconfig for the workspace")
	flags.StringVar(&upstream.Context, "from-context", "", "its context")
	flags.StringVar(&upstream.Path, "from-cluster", "", "a workspace path, such as root:team, in place of the kubeconfig's")
	flags.StringVar(&cluster.Kubeconfig, "to-kubeconfig", "", "also delete the workspace's copies and credential from this cluster, and with its last workspace the agent")
	flags.StringVar(&cluster.Context, "to-context", "", "its context")
	flags.StringVar(&request.Origin, "origin", "", "the origin of the workspace to remove, if the cluster knows of several")
	flags.StringVar(&file, "config", "", "the agent's config file, for what it says of custom kinds")
	flags.BoolVar(&request.Force, "force", false, "free the workspace's objects without the agent")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask")
	flags.DurationVar(&request.Timeout, "timeout", 10*time.Minute, "how long to wait for the objects to go")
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
