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
		Use:   "status",
		Short: "Show a workspace's clusters, and what does not run where it should",
		Long: `Show a workspace's clusters, and what does not run where it should.

The command needs only the workspace, and the right to list SyncTargets, Placements,
Namespaces, workloads and Events there. It exits with status 0 whenever it has a
report, whatever the report says.`,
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
	flags.StringVar(&upstream.Kubeconfig, "from-kubeconfig", "", "The kubeconfig `FILE` of the workspace. Required.")
	flags.StringVar(&upstream.Context, "from-context", "", "The `NAME` of the context to use in --from-kubeconfig.")
	flags.StringVar(&upstream.Path, "from-cluster", "", "The `WORKSPACE`, such as root:team, in place of the one in the kubeconfig.")
	flags.StringVarP(&namespace, "namespace", "n", "", "Report only on this `NAMESPACE`, and say where each of its workloads runs. The role view in the namespace is enough for this.")
	flags.StringVarP(&output, "output", "o", "text", "The `FORMAT` of the report: text or json.")
	flags.DurationVar(&timeout, "timeout", 2*time.Minute, "How long to wait for the workspace.")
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
