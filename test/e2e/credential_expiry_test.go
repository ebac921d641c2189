package e2e

import (
	"net/http"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestExpiryOfTheAgentsCredentialIsMeasured(t *testing.T) {
	env := harness.New(t)
	env.Up.Kubectl("create", "serviceaccount", "agent")
	tokenFor := func(duration string) string {
		return env.Up.Kubectl("create", "token", "agent", "--duration="+duration)
	}
	link, port := env.Link(env.Up), newProbePort(t, env)
	link.UseToken(tokenFor("1h"))
	// The account has no rights. A credential must show while its workspace does not sync, which is when it runs out.
	env.LaunchAgent("--resources=deployments", "--from-kubeconfig="+link.Kubeconfig, port.flag())
	port.await("/metrics", http.StatusOK, `kcp_syncer_credential_expiry_seconds\{workspace=".+"\} 3\d{3}\b`)

	link.UseToken(tokenFor("24h"))
	port.await("/metrics", http.StatusOK, `kcp_syncer_credential_expiry_seconds\{workspace=".+"\} 8\d{4}\b`)
}
