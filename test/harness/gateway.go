package harness

import (
	"errors"
	"net"
	"net/http"
	"os"
	"strings"

	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/lab"
)

// Gateway is the syncer, running as a gateway in front of an Env's kcp. It ends with the test.
type Gateway struct {
	*lab.Process
	// Address is a host and a port.
	Address string
	// CertFile holds its certificate, and the authority that signed it.
	CertFile, KeyFile string
	// WebhookAddress is where kcp calls webhooks, if it has such a listener.
	WebhookAddress string

	env  *Env
	cert []byte
}

// StartGateway starts a gateway with a new certificate, and waits until it answers.
func (e *Env) StartGateway(flags ...string) *Gateway {
	e.t.Helper()
	cert, key, err := certutil.GenerateSelfSignedCertKey(e.Lab.Host, nil, api.APIServerNames("cluster.local"))
	must(e.t, err)
	first := Gateway{CertFile: e.File("tls.crt", string(cert)), KeyFile: e.File("tls.key", string(key)), env: e, cert: cert}
	return first.StartReplica(flags...)
}

// StartWebhookGateway is StartGateway with a listener for kcp's calls of webhooks.
func (e *Env) StartWebhookGateway(flags ...string) *Gateway {
	e.t.Helper()
	port, err := e.Lab.FreePort()
	must(e.t, err)
	address := net.JoinHostPort(e.Lab.Host, port)
	g := e.StartGateway(append(flags, "--webhook-listen="+address)...)
	g.WebhookAddress = address
	return g
}

// RotateCertificate gives the running gateway one of a new authority, and returns that.
func (g *Gateway) RotateCertificate() []byte {
	t := g.env.t
	t.Helper()
	cert, key, err := certutil.GenerateSelfSignedCertKey(g.env.Lab.Host, nil, api.APIServerNames("cluster.local"))
	must(t, errors.Join(err, os.WriteFile(g.KeyFile, key, 0o600), os.WriteFile(g.CertFile, cert, 0o600)))
	g.cert = cert
	return cert
}

// StartReplica starts another gateway with the same certificate, on a port of its own.
func (g Gateway) StartReplica(flags ...string) *Gateway {
	e := g.env
	e.t.Helper()
	port, err := e.Lab.FreePort()
	must(e.t, err)
	g.Address = net.JoinHostPort(e.Lab.Host, port)
	g.Process = e.Lab.NewProcess(e.File("gateway.log", ""), e.Lab.Bin("syncer"), append([]string{
		"gateway", "--from-kubeconfig=" + e.Up.Kubeconfig, "--listen=" + g.Address,
		"--tls-cert-file=" + g.CertFile, "--tls-private-key-file=" + g.KeyFile,
	}, flags...)...)
	e.t.Cleanup(g.finish)
	g.Start()
	return &g
}

// Start runs a stopped gateway again, and waits until it answers.
func (g *Gateway) Start() {
	t := g.env.t
	t.Helper()
	must(t, g.Process.Start())
	client, err := rest.HTTPClientFor(lab.Access{URL: g.URL(), CA: g.cert}.Config())
	must(t, err)
	must(t, g.Await(func() error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, g.URL()+"/kcp-syncer/healthz", http.NoBody)
		must(t, err)
		answer, err := client.Do(request)
		if err != nil {
			return err
		}
		return answer.Body.Close()
	}))
}

// AwaitLog waits until the gateway's log has the text.
func (g *Gateway) AwaitLog(text string) {
	g.env.t.Helper()
	Eventually(g.env.t, "the gateway logs "+text, func() error {
		if !strings.Contains(g.Log(), text) {
			return errors.New("it has not")
		}
		return nil
	})
}

// URL has no workspace in it.
func (g *Gateway) URL() string { return "https://" + g.Address }

// AgentFlags adds those that make an agent dial the gateway.
func (g *Gateway) AgentFlags(flags ...string) []string {
	return append([]string{"--gateway=" + g.URL(), "--gateway-ca-file=" + g.CertFile}, flags...)
}

// Through returns an access to the same workspace with the same token, by way of the gateway.
func (g *Gateway) Through(direct lab.Access) lab.Access {
	return lab.Access{URL: g.URL() + strings.TrimPrefix(direct.URL, g.env.KCP.URL), CA: g.cert, Token: direct.Token}
}

func (g *Gateway) finish() {
	t := g.env.t
	g.Stop()
	if log := g.Log(); Crashed(log) {
		t.Errorf("the gateway had a data race or crashed:\n%s", log)
	} else if t.Failed() {
		t.Logf("the log of the gateway at %s ends:\n%s", g.Address, g.LogTail(50))
	}
}
