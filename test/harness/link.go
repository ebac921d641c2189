package harness

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	certutil "k8s.io/client-go/util/cert"
)

// Link is a proxy in front of one side that can be made to fail, while the test still reaches the server. An agent
// that is given its kubeconfig also takes it for the address of kcp.
type Link struct {
	// Kubeconfig names the token and the CA as files of their own.
	Kubeconfig string

	t                 *testing.T
	tokenFile, caFile string
	server            *httptest.Server
	wire              *wire
	identity          atomic.Pointer[tls.Config]
}

const linkKubeconfig = `{apiVersion: v1, kind: Config, current-context: link,
  contexts: [{name: link, context: {cluster: link, user: link}}],
  clusters: [{name: link, cluster: {server: %q, certificate-authority: %q}}],
  users: [{name: link, user: {tokenFile: %q}}]}`

// Link starts a healthy Link in front of a side.
func (e *Env) Link(side *Side) *Link {
	e.t.Helper()
	l := &Link{t: e.t, tokenFile: e.File("token", side.Token), caFile: e.File("ca.crt", "")}
	l.server = httptest.NewUnstartedServer(l.hinder(e.proxyTo(side)))
	l.wire = newWire(l.server.Listener)
	l.server.Listener, l.server.EnableHTTP2, l.server.Config.ErrorLog = l.wire, true, quiet
	l.server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return l.identity.Load(), nil }}
	l.Trust(l.RotateCA())
	l.server.StartTLS()
	e.t.Cleanup(func() {
		l.Set(Down)
		l.server.Close()
	})
	l.Kubeconfig = e.File("kubeconfig", fmt.Sprintf(linkKubeconfig, l.server.URL+e.address(side).Path, l.caFile, l.tokenFile))
	return l
}

// RotateCA closes all connections and from now on shows a certificate of a new authority, which it returns.
func (l *Link) RotateCA() string {
	l.t.Helper()
	chain, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(l.t, err)
	pair, err := tls.X509KeyPair(chain, key)
	must(l.t, err)
	l.identity.Store(&tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}})
	l.Cut()
	return string(chain)
}

// Trust rewrites the kubeconfig's CA file.
func (l *Link) Trust(ca string) { l.replace(l.caFile, ca) }

// UseToken rewrites the kubeconfig's token file.
func (l *Link) UseToken(token string) { l.replace(l.tokenFile, token) }

func (l *Link) replace(path, content string) {
	l.t.Helper()
	must(l.t, os.WriteFile(path+".new", []byte(content), 0o600))
	must(l.t, os.Rename(path+".new", path))
}

// hinder carries out the faults that act on requests. Watches that are open already go on.
func (l *Link) hinder(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.wire.spell.Load().admit(w, r) {
			next.ServeHTTP(w, r)
		}
	})
}
