package syncer

import (
	"context"
	"errors"
	"net/http"

	"k8s.io/client-go/transport"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/publish/apis"
	"github.com/kcp-syncer/syncer/internal/subresource"
	"github.com/kcp-syncer/syncer/internal/webhook"
)

// keepTunnels serves the gateway the subresources of the workspace's Pods, its webhooks and the cluster's OpenAPI, and nothing else.
func keepTunnels(ctx context.Context, c *controllers) {
	mux := http.NewServeMux()
	subresource.Register(mux, c.Workspace, c.cluster.streams)
	mux.Handle(tunnel.OpenAPIPattern, apis.OpenAPI{Cluster: c.Caches.Server, Wanted: c.Wanted})
	mux.Handle(http.MethodPost+" "+tunnel.CallPath, webhook.NewHandler(c.Workspace, c.webhooks, c.trial.Try))
	mux.Handle(tunnel.ExportPattern, webhook.NewExported(c.Workspace, c.trial.Try))
	mux.Handle(tunnel.WrittenPattern, webhook.Written{Twins: c.webhooks.Twins})
	dialer := tunnel.Dialer{
		Gateway: c.Options.Gateway, Workspace: c.Translator.Policy.Workspace, Target: c.Target.Name,
		Handler: mux, Offers: c.webhooks.Offers, Failed: c.Notices.Post,
		Client: func() (*http.Client, error) { return gatewayClient(c.Server, c.Options.GatewayCAFile) },
	}
	dialer.Run(ctx)
}

// gatewayClient has the token and the proxy with which the agent reaches kcp.
func gatewayClient(upstream *connect.Server, caFile string) (_ *http.Client, err error) {
	token := upstream.Token()
	if token == "" {
		return nil, errors.New("the agent's kubeconfig for this workspace has no token, and a gateway can check nothing else: use one from syncer register")
	}
	var ca []byte
	if caFile != "" {
		if ca, err = readCA("--gateway-ca-file", caFile); err != nil {
			return nil, err
		}
	}
	client := tunnel.NewClient(ca, upstream.ProxyURL())
	client.Transport = transport.NewBearerAuthRoundTripper(token, client.Transport)
	return client, nil
}
