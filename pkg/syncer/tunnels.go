package syncer

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"

	"k8s.io/client-go/transport"

	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/controller/streams"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// keepTunnels serves the workspace's Pods' logs and streams to the gateway, and nothing else.
func keepTunnels(ctx context.Context, w *controller.Workspace, cluster *cluster) {
	mux := http.NewServeMux()
	mux.Handle(tunnel.PodPattern, streams.New(w, cluster.streams))
	dialer := tunnel.Dialer{
		Gateway: w.Options.Gateway, Workspace: w.Translator.Policy.Workspace, Target: w.Target.Name, Handler: mux, Failed: w.Notices.Post,
		Client: func() (*http.Client, error) { return gatewayClient(w.Server.Token(), w.Options.GatewayCAFile) },
	}
	dialer.Run(ctx)
}

func gatewayClient(token, caFile string) (*http.Client, error) {
	if token == "" {
		return nil, errors.New("the agent's kubeconfig for this workspace has no token, and a gateway can check nothing else: use one from syncer register")
	}
	settings := &tls.Config{}
	if caFile != "" {
		ca, err := readCA("--gateway-ca-file", caFile)
		if err != nil {
			return nil, err
		}
		settings.RootCAs = x509.NewCertPool()
		settings.RootCAs.AppendCertsFromPEM(ca)
	}
	// Each dial needs a connection of its own, or it would reach the same replica every time.
	direct := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings, DisableKeepAlives: true}
	return &http.Client{
		Transport:     transport.NewBearerAuthRoundTripper(token, direct),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}
