package node

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestReadinessNamesNoWorkspaceWherePodsCanAsk(t *testing.T) {
	env := harness.New(t)
	port, err := env.Lab.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	address, link := net.JoinHostPort(env.Lab.Host, port), env.Link(env.Up)
	link.Set(harness.Down)
	env.LaunchAgent("--resources=deployments", "--from-kubeconfig="+link.Kubeconfig, "--listen="+address).AwaitLog("cannot reach")

	answer, err := (&http.Client{Timeout: harness.Patience}).Get("http://" + address + "/readyz")
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	harness.Equal(t, "the answer", fmt.Sprint(answer.StatusCode, " ", string(body), err), "503 not ready: the log has the cause\n<nil>")
}
