package check

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// findGateway only warns, since the agent syncs without it.
func (s *setup) findGateway(ctx context.Context) (_ string, err error) {
	if s.options.Gateway == "" {
		return "none is set", nil
	}
	var ca []byte
	if file := s.options.GatewayCAFile; file != "" {
		if ca, err = os.ReadFile(file); err != nil {
			return "", fmt.Errorf("--gateway-ca-file: %w", err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(s.options.Gateway, "/")+tunnel.HealthPath, http.NoBody)
	if err != nil {
		return "", err
	}
	answer, err := tunnel.NewClient(ca, s.proxyURL()).Do(request)
	if err != nil {
		return "", warning(fmt.Sprintf("%v: check --gateway and --gateway-ca-file", err))
	}
	defer answer.Body.Close()
	switch s.passesCalls = answer.Header.Get(tunnel.HeaderWebhooks) != ""; {
	case answer.StatusCode != http.StatusOK:
		return "", warning(fmt.Sprintf("%s answers %s, and is no gateway: check --gateway", s.options.Gateway, answer.Status))
	case s.passesCalls:
		return s.options.Gateway + " answers, and passes webhook calls on", nil
	}
	return s.options.Gateway + " answers, and has no --webhook-listen", nil
}

// proxyURL returns that of the first workspace, whose own check reports a kubeconfig that cannot be read.
func (s *setup) proxyURL() string {
	if len(s.workspaces) == 0 {
		return ""
	}
	server, err := connect.Open((&checkedWorkspace{spec: s.workspaces[0]}).source())
	if err != nil {
		return ""
	}
	defer server.Close()
	return server.ProxyURL()
}
