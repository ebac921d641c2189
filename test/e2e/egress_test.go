package e2e

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// behindProxy is the host of all that only the proxy reaches. Go would pass $HTTPS_PROXY over for a loopback address.
// This one means the same machine, on which the ports are closed.
const behindProxy = "0.0.0.0"

// egress is a workspace and a gateway at addresses that only a proxy knows.
type egress struct {
	*harness.Env
	proxy, gateway, gatewayCA string
	kcp                       string
	user                      *harness.Side
}

func newEgress(t *testing.T) egress {
	env := harness.New(t)
	gateway := env.StartGateway()
	cert, key, err := certutil.GenerateSelfSignedCertKey(env.Lab.Host, []net.IP{net.ParseIP(behindProxy)}, nil)
	kcpPort, kcpErr := env.Lab.FreePort()
	gatewayPort, gatewayErr := env.Lab.FreePort()
	if err := errors.Join(err, kcpErr, gatewayErr, os.WriteFile(gateway.KeyFile, key, 0o600), os.WriteFile(gateway.CertFile, cert, 0o600)); err != nil {
		t.Fatal(err)
	}
	kcp, hidden := net.JoinHostPort(behindProxy, kcpPort), net.JoinHostPort(behindProxy, gatewayPort)
	proxy := httptest.NewServer(connector{kcp: strings.TrimPrefix(env.KCP.URL, "https://"), hidden: gateway.Address})
	t.Cleanup(proxy.Close)
	user := gateway.Through(env.Up.Access)
	user.CA = cert
	return egress{env, proxy.URL, "https://" + hidden, gateway.CertFile, "https://" + kcp, env.Connect(user).In("shop")}
}

// connector is a proxy that leads each address that it knows to another.
type connector map[string]string

func (c connector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect || c[r.Host] == "" {
		http.Error(w, "no way there", http.StatusForbidden)
		return
	}
	server, err := new(net.Dialer).DialContext(r.Context(), "tcp", c[r.Host])
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
}

func (e egress) kubeconfig(t *testing.T, proxyURL string) string {
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"kcp": {
			Server: e.kcp + "/clusters/" + e.Workspace.Path, CertificateAuthorityData: e.Up.CA, TLSServerName: e.Lab.Host, ProxyURL: proxyURL,
		}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"kcp": {Token: e.Up.Token}},
		Contexts:  map[string]*clientcmdapi.Context{"kcp": {Cluster: "kcp", AuthInfo: "kcp"}}, CurrentContext: "kcp",
	})
	if err != nil {
		t.Fatal(err)
	}
	return e.File("kubeconfig", string(content))
}

func (e egress) expectLogs(t *testing.T) {
	e.user.AwaitOutput(startLogNode(t, e.Env).run(e.Env, "shop", "web"), "logs", "web")
}

func TestRegisteredAgentKeepsToTheKubeconfigsProxy(t *testing.T) {
	e := newEgress(t)
	harness.Refused(t, "kcp without the proxy", lab.Access{URL: e.kcp}.Probe("/readyz"), "refused")
	r := newRegistration(t, e.Env)
	personal := e.kubeconfig(t, strings.Replace(e.proxy, "//", "//ann:secret@", 1))
	harness.Includes(t, "the answer to a password", e.Syncer("register", "east", "--from-kubeconfig", personal, "--image=a").Stderr, "proxy-url has a credential")
	registered := e.Syncer("register", "east", "--from-kubeconfig", e.kubeconfig(t, e.proxy), "--image=syncer:test", "--agent-namespace", r.home.Namespace,
		"--resources=pods", "--gateway", e.gateway, "--gateway-ca-file", e.gatewayCA)
	harness.Includes(t, "what register says", registered.Stderr, "Registered east", "a Pod cannot reach the proxy")
	e.Down.In("").Apply(registered.Stdout)
	r.start("--gateway-ca-file=" + e.gatewayCA)
	e.expectLogs(t)
	harness.Includes(t, "the checks", r.check().Stdout, "ok    gateway")
}

func TestAgentFollowsHTTPSProxy(t *testing.T) {
	e := newEgress(t)
	e.WithVariables("HTTPS_PROXY="+e.proxy, "NO_PROXY=", "no_proxy=").
		StartAgent("--from-kubeconfig", e.kubeconfig(t, ""), "--resources=pods", "--gateway", e.gateway, "--gateway-ca-file", e.gatewayCA)
	e.expectLogs(t)
}
