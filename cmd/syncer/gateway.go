package main

import (
	"github.com/spf13/cobra"

	"github.com/kcp-syncer/syncer/internal/gateway"
)

func newGatewayCommand() *cobra.Command {
	var options gateway.Options
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Serve kubectl logs, exec, port-forward and webhooks in front of kcp",
		Long: `Pass requests on to kcp, and a Pod's log, exec, attach and portforward to the agent
that has the Pod. The gateway holds no credential: kcp decides on each caller's own token.

With --webhook-listen, also pass kcp's calls of webhooks on to the Pods that answer them.`,
		Example: "  syncer gateway --from-kubeconfig kcp.kubeconfig --listen :8443 --tls-cert-file tls.crt --tls-private-key-file tls.key",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return gateway.Run(cmd.Context(), options) },
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Kubeconfig, "from-kubeconfig", "", "`FILE` with kcp's address and CA; its credential is not used")
	flags.StringVar(&options.Context, "from-context", "", "`NAME` of its context")
	flags.StringVar(&options.Listen, "listen", ":8443", "`ADDRESS` to serve HTTPS on")
	flags.StringVar(&options.CertFile, "tls-cert-file", "", "PEM `FILE` with the gateway's certificate; re-read when it changes")
	flags.StringVar(&options.KeyFile, "tls-private-key-file", "", "PEM `FILE` with its key")
	flags.IntVar(&options.Replicas, "replicas", 1, "how many gateways share one address; agents dial until they reach them all")
	flags.StringVar(&options.Webhooks.Listen, "webhook-listen", "", "`ADDRESS` on which to take kcp's calls of webhooks; without it, there are none")
	flags.StringVar(&options.Webhooks.URL, "webhook-url", "", "`URL` at which kcp reaches that listener, if not at its address")
	flags.StringVar(&options.Webhooks.CAFile, "webhook-ca-file", "", "PEM `FILE` by which kcp verifies it, if not by the certificate itself; re-read when it changes")
	flags.StringVar(&options.MetricsListen, "metrics-listen", "", "`ADDRESS` on which to serve /metrics, over plain HTTP")
	return cmd
}
