package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kcp-syncer/syncer/internal/cli/status"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

func newStatusCommand() *cobra.Command {
	var (
		upstream          = connect.Source{Side: connect.Upstream}
		output, namespace string
		timeout           time.Duration
	)
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show a workspace's clusters, and what does not run where it should",
		Example: "  syncer status --from-kubeconfig kcp.kubeconfig --from-cluster root:team",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case upstream.Kubeconfig == "":
				return pointToHelp(cmd, errors.New("give the workspace's kubeconfig with --from-kubeconfig"))
			case output != "text" && output != "json":
				return fmt.Errorf("--output is %q: write text or json", output)
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			text, err := describeWorkspace(ctx, upstream, namespace, output)
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), text)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&upstream.Kubeconfig, "from-kubeconfig", "", "a kubeconfig for the workspace")
	flags.StringVar(&upstream.Context, "from-context", "", "its context")
	flags.StringVar(&upstream.Path, "from-cluster", "", "a workspace path, such as root:team, in place of the kubeconfig's")
	flags.StringVarP(&namespace, "namespace", "n", "", "report on this namespace alone, and say where each of its workloads runs")
	flags.StringVarP(&output, "output", "o", "text", "`FORMAT` of the report: text or json")
	flags.DurationVar(&timeout, "timeout", 2*time.Minute, "how long to wait for the workspace")
	return cmd
}

func describeWorkspace(ctx context.Context, source connect.Source, namespace, format string) (string, error) {
	server, err := connect.Open(source)
	if err != nil {
		return "", err
	}
	defer server.Close()
	report, err := status.Read(ctx, server, namespace)
	if err != nil {
		return "", err
	}
	if format == "json" {
		return report.JSON()
	}
	return report.Text(time.Now()), nil
}
