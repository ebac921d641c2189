package e2e

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// A real agent would hang up by itself, so the test dials as one that does not.
func TestGatewayClosesATunnelWhoseRightsAreGone(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartGateway()
	env.StartAgent("--resources=deployments")
	env.Up.Apply(`{apiVersion: ` + api.GroupVersion.String() + `, kind: SyncTarget, metadata: {name: west}}`)
	env.Up.Kubectl("create", "serviceaccount", "west")
	env.Up.Kubectl("create", "clusterrolebinding", "west", "--clusterrole=cluster-admin", "--serviceaccount=default:west")
	west := lab.Access{URL: gateway.URL(), CA: gateway.Through(env.Up.Access).CA, Token: env.Up.Kubectl("create", "token", "west")}.Config()
	west.NextProtos = []string{"http/1.1"}

	var refusal atomic.Pointer[error]
	dialer := tunnel.Dialer{
		Callbacks: &tunnel.Callbacks{},
		Gateway:   gateway.URL(), Workspace: env.Workspace.LogicalCluster, Target: "west", Handler: http.NotFoundHandler(),
		Client: func() (*http.Client, error) { return rest.HTTPClientFor(west) },
		Failed: func(err error) { refusal.Store(&err) },
	}
	go dialer.Run(t.Context())
	gateway.AwaitLog("Tunnel open")
	refusal.Store(nil)

	env.Up.Kubectl("delete", "clusterrolebinding", "west")
	gateway.AwaitLog("Tunnel closed")
	harness.Eventually(t, "the next dial is refused", func() error {
		if refusal.Load() == nil {
			return errors.New("none has failed")
		}
		return nil
	})
	harness.Refused(t, "the tunnel", *refusal.Load(), "403")
}
