package connect

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var pods = corev1.SchemeGroupVersion.WithResource("pods")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// keyPair is a self-signed certificate for 127.0.0.1, and so its own CA.
type keyPair struct{ cert, key string }

func newKeyPair(name string, life time.Duration) keyPair {
	key := ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
	template := &x509.Certificate{NotAfter: time.Now().Add(life), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = name
	cert := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return keyPair{
		cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})),
	}
}

// fixture is an HTTP/2 server and a folder with a kubeconfig, CA and token for it.
type fixture struct {
	t      *testing.T
	dir    string
	server *httptest.Server
	ca     string
}

func newFixture(t *testing.T, handler http.HandlerFunc) *fixture {
	return newFixtureWith(t, newKeyPair("server", time.Hour), handler)
}

func newFixtureWith(t *testing.T, pair keyPair, handler http.HandlerFunc) *fixture {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair([]byte(pair.cert), []byte(pair.key)))},
		ClientAuth:   tls.RequestClientCert,
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	f := &fixture{t: t, dir: t.TempDir(), server: server, ca: pair.cert}
	f.write("ca.crt", pair.cert)
	f.write("token", "first\n")
	f.point(server.URL)
	return f
}

// kubeconfig takes the fields of the cluster and the user in YAML's flow style.
func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: main
contexts:
- {name: main, context: {cluster: c, user: u}}
clusters:
- {name: c, cluster: {%s}}
users:
- {name: u, user: {%s}}
`, cluster, user)
}

func trusting(url string) string {
	return fmt.Sprintf("server: %q, certificate-authority: ca.crt", url)
}

func (f *fixture) point(url string) {
	f.write("kubeconfig", kubeconfig(trusting(url), "tokenFile: token"))
}

func (f *fixture) write(name, text string) { write(f.t, f.dir, name, text) }

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (f *fixture) open() *Server {
	f.t.Helper()
	s, err := Open(Source{Side: Upstream, Kubeconfig: filepath.Join(f.dir, "kubeconfig")})
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(s.Close)
	return s
}

// whoami answers with a Pod that is named after the caller's credential. It holds a watch open.
func whoami(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Query().Has("watch") {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		return
	}
	name := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		name = r.TLS.PeerCertificates[0].Subject.CommonName
	}
	_, _ = fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q}}`, name)
}

// ask returns whom the server takes the client for.
func ask(ctx context.Context, s *Server) (string, error) {
	pod, err := s.Dynamic.Resource(pods).Namespace("shop").Get(ctx, "web", metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return pod.GetName(), nil
}

func checkCaller(t *testing.T, s *Server, want string) {
	t.Helper()
	if got, err := ask(t.Context(), s); got != want || err != nil {
		t.Fatalf("the server sees %q (error %v), want %q", got, err, want)
	}
}

// secret is planted in bad input, and must come out in no error.
const secret = "s3cr3t"

func checkLine(t *testing.T, err error, wants ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", wants)
	}
	if containsAny(err.Error(), "\n", secret) {
		t.Errorf("error %q has several lines, or a secret", err)
	}
	for _, want := range wants {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("error %q lacks %q", err, want)
		}
	}
}
