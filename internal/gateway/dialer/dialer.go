// Package dialer is the agent's end of the gateway's tunnels.
package dialer

import (
	"context"
	"errors"
	"net/http"

	"k8s.io/client-go/transport"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Setup keeps a tunnel to each replica of the gateway until the context ends, if the settings name a gateway. The gateway can
// ask for the routes, and for nothing else.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, routes *http.ServeMux, callbacks *tunnel.Callbacks) {
	if views.Options.Gateway == "" {
		return
	}
	dialer := tunnel.Dialer{
		Gateway: views.Options.Gateway, Workspace: views.Translator.Policy.Workspace, Target: views.Target.Name,
		Handler: routes, Callbacks: callbacks, Failed: reporter.Notices.Post,
		Client: func() (*http.Client, error) { return gatewayClient(views.Upstream.Server, views.Options.GatewayCAFile) },
	}
	go dialer.Run(ctx)
}

// gatewayClient has the token and the proxy with which the agent reaches kcp.
func gatewayClient(upstream *connect.Server, caFile string) (*http.Client, error) {
	token := upstream.Token()
	if token == "" {
		return nil, errors.New("the agent's kubeconfig for this workspace has no token, and a gateway can check nothing else: use one from syncer register")
	}
	ca, err := connect.ReadCA("--gateway-ca-file", caFile)
	if err != nil {
		return nil, err
	}
	client := tunnel.NewClient(ca, upstream.ProxyURL())
	client.Transport = transport.NewBearerAuthRoundTripper(token, client.Transport)
	return client, nil
}
