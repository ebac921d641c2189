package main

import (
	"time"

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
	flags.StringVar(&options.Kubeconfig, "from-kubeconfig", "", "The kubeconfig `FILE` with kcp's address and CA. A credential in the file is not used.")
	flags.StringVar(&options.Context, "from-context", "", "The `NAME` of the context to use in --from-kubeconfig.")
	flags.StringVar(&options.Listen, "listen", ":8443", "The `ADDRESS` at which to serve HTTPS.")
	flags.StringVar(&options.CertFile, "tls-cert-file", "", "The PEM `FILE` with the gateway's certificate. It is read again when it changes.")
	flags.StringVar(&options.KeyFile, "tls-private-key-file", "", "The PEM `FILE` with the key of that certificate.")
	flags.IntVar(&options.Replicas, "replicas", 1, "How many gateways share one address. Each agent dials until it has reached them all.")
	flags.StringVar(&options.Webhooks.Listen, "webhook-listen", "", "The `ADDRESS` at which to take kcp's calls of webhooks, with the same certificate. Without it, kcp cannot call webhooks in the clusters.")
	flags.StringVar(&options.Webhooks.URL, "webhook-url", "", "The `URL` at which kcp reaches --webhook-listen, if that is not its address. Agents learn it from the gateway.")
	flags.StringVar(&options.Webhooks.CAFile, "webhook-ca-file", "", "The PEM `FILE` with the CA by which kcp verifies the gateway. It is read again when it changes. Without it, kcp trusts the certificate itself, so calls fail for a moment at each renewal.")
	flags.StringVar(&options.MetricsListen, "metrics-listen", "", "The `ADDRESS` at which to serve /metrics, over plain HTTP and without authentication.")
	flags.DurationVar(&options.Shutdown.Delay, "shutdown-delay", 0, "How long after SIGTERM the gateway still takes new connections, so that load balancers can notice that it is leaving.")
	flags.DurationVar(&options.Shutdown.Timeout, "shutdown-timeout", 25*time.Second, "How long after SIGTERM requests, watches and streams may go on. A second signal ends them at once.")
	return cmd
}
