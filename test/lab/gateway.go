package lab

import (
	"errors"
	"net"
	"os"
	"path/filepath"

	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/internal/api"
)

// Gateway is the syncer as a gateway with a listener for webhooks. It has not started yet.
type Gateway struct {
	*Process
	URL string
	// Metrics is the URL at which it serves those.
	Metrics string
	CA      []byte
	// AgentFlags make an agent dial it.
	AgentFlags []string
}

// NewGateway returns one in front of the kcp that a kubeconfig names.
func (l *Lab) NewGateway(kubeconfig string) (*Gateway, error) {
	dir, dirErr := os.MkdirTemp(l.Dir, "gateway-")
	port, portErr := l.FreePort()
	webhookPort, webhookPortErr := l.FreePort()
	metricsPort, metricsPortErr := l.FreePort()
	cert, key, certErr := certutil.GenerateSelfSignedCertKey(l.Host, nil, api.APIServerNames("cluster.local"))
	if err := errors.Join(dirErr, portErr, webhookPortErr, metricsPortErr, certErr); err != nil {
		return nil, err
	}
	address, certFile, keyFile := net.JoinHostPort(l.Host, port), filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	return &Gateway{
		URL: "https://" + address, CA: cert, AgentFlags: []string{"--gateway=https://" + address, "--gateway-ca-file=" + certFile},
		Metrics: "http://" + net.JoinHostPort(l.Host, metricsPort) + "/metrics",
		Process: l.NewProcess(filepath.Join(dir, "log"), l.Bin("syncer"), "gateway", "--from-kubeconfig="+kubeconfig, "--listen="+address,
			"--metrics-listen="+net.JoinHostPort(l.Host, metricsPort),
			"--webhook-listen="+net.JoinHostPort(l.Host, webhookPort), "--tls-cert-file="+certFile, "--tls-private-key-file="+keyFile),
	}, errors.Join(os.WriteFile(certFile, cert, 0o600), os.WriteFile(keyFile, key, 0o600))
}
