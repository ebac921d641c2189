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
		upstream                 = connect.Source{Side: connect.Upstream}
		output, namespace, under string
		timeout                  time.Duration
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a workspace's clusters, and what does not run where it should",
		Long: `Show a workspace's clusters, and what does not run where it should.

The command needs only the workspace, and the right to list SyncTargets, Placements,
Namespaces, workloads and Events there. It exits with status 0 whenever it has a
report, whatever the report says.

With --under, it shows all workspaces below a path instead, by cluster and by
workspace: what is failing, what is pinned, and what a drain would move. Give it
the home's kubeconfig to see the home's switches and onboard's faults too.`,
		Example: `  syncer status --from-kubeconfig kcp.kubeconfig --from-cluster root:team
  syncer status --from-kubeconfig platform.kubeconfig --under root:teams`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case upstream.Kubeconfig == "":
				return pointToHelp(cmd, errors.New("give the workspace's kubeconfig with --from-kubeconfig"))
			case output != "text" && output != "json":
				return fmt.Errorf("--output is %q: write text or json", output)
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			text, err := describe(upstream, output, func(server *connect.Server) (statusReport, error) {
				if under != "" {
					return status.ReadFleet(ctx, server, under, cmd.ErrOrStderr())
				}
				return status.Read(ctx, server, namespace)
			})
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
	flags.StringVar(&under, "under", "", "Report on all workspaces below this `PATH`, such as root:teams.")
	cmd.MarkFlagsMutuallyExclusive("namespace", "under")
	flags.StringVarP(&output, "output", "o", "text", "The `FORMAT` of the report: text or json.")
	flags.DurationVar(&timeout, "timeout", 2*time.Minute, "How long to wait for the workspace.")
	return cmd
}

// statusReport is that on one workspace, or on many.
type statusReport interface {
	JSON() (string, error)
	Text(now time.Time) string
}

func describe(source connect.Source, format string, read func(*connect.Server) (statusReport, error)) (string, error) {
	server, err := connect.Open(source)
	if err != nil {
		return "", err
	}
	defer server.Close()
	report, err := read(server)
	if err != nil {
		return "", err
	}
	if format == "json" {
		return report.JSON()
	}
	return report.Text(time.Now()), nil
}
