package main

import (
	"github.com/spf13/cobra"

	"github.com/kcp-syncer/syncer/internal/dns/hosts"
)

func newHostsCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "hosts ORIGIN FILE",
		Short:  "Write a Pod's /etc/hosts, as an init container that the agent adds",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE:   func(_ *cobra.Command, args []string) error { return hosts.Write(args[0], args[1]) },
	}
}
