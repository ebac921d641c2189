package connect

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

func checkReload(t *testing.T, s *Server, want Change) {
	t.Helper()
	if got, err := s.Reload(); got != want || err != nil {
		t.Fatalf("Reload() = %v, %v; want %v", got, err, want)
	}
}

func startWatch(t *testing.T, s *Server) watch.Interface {
	w := must(s.Dynamic.Resource(pods).Watch(t.Context(), metav1.ListOptions{}))
	t.Cleanup(w.Stop)
	return w
}

// awaitEnd waits far longer than any watch here should last, only so that a failure does not hang.
func awaitEnd(t *testing.T, w watch.Interface) {
	t.Helper()
	select {
	case <-w.ResultChan():
	case <-time.After(time.Minute):
		t.Fatal("the watch goes on")
	}
}

func TestReloadTakesUpAToken(t *testing.T) {
	f := newFixture(t, whoami)
	s := f.open()
	w := startWatch(t, s)
	checkReload(t, s, Unchanged)
	f.write("token", "first")
	checkReload(t, s, Unchanged)
	checkCaller(t, s, "first")

	f.write("token", "other")
	line := s.transport.current.Load()
	checkReload(t, s, Token)
	checkCaller(t, s, "other")
	checkReload(t, s, Unchanged)
	if s.transport.current.Load() != line {
		t.Error("a new token has replaced the connections")
	}

	f.write("ca.crt", newKeyPair("stranger", time.Hour).cert+f.ca)
	checkReload(t, s, CAChanged)
	checkCaller(t, s, "other")
	awaitEnd(t, w)
}

func TestReloadTakesUpACA(t *testing.T) {
	f := newFixture(t, whoami)
	s := f.open()
	checkCaller(t, s, "first")

	stranger := newKeyPair("stranger", time.Hour).cert
	f.write("ca.crt", stranger)
	checkReload(t, s, CAChanged)
	_, err := ask(t.Context(), s)
	checkLine(t, s.Explain(err), "is not trusted", "put the server's CA")

	f.write("ca.crt", stranger+f.ca)
	checkReload(t, s, CAChanged)
	checkCaller(t, s, "first")
	if got := string(s.CA()); got != stranger+f.ca {
		t.Errorf("CA is %q, want the new bundle", got)
	}
}

func TestReloadWaitsForAWholeKeyPair(t *testing.T) {
	f := newFixture(t, whoami)
	old, next := newKeyPair("old", time.Hour), newKeyPair("next", time.Hour)
	f.write("kubeconfig", kubeconfig(trusting(f.server.URL), "client-certificate: tls.crt, client-key: tls.key"))
	f.write("tls.crt", old.cert)
	f.write("tls.key", old.key)
	s := f.open()

	f.write("tls.crt", next.cert)
	_, err := s.Reload()
	checkLine(t, err, "does not match")
	checkCaller(t, s, "old")

	f.write("tls.key", next.key)
	checkReload(t, s, Credential)
	checkCaller(t, s, "next")
}

func TestReloadKeepsTheOldOnError(t *testing.T) {
	for _, file := range []string{"kubeconfig", "token", "ca.crt"} {
		t.Run(file, func(t *testing.T) {
			f := newFixture(t, whoami)
			s := f.open()
			f.write(file, "")
			for range 2 {
				_, err := s.Reload()
				checkLine(t, err, "upstream: ", file+" is empty")
			}
			checkCaller(t, s, "first")
		})
	}
}

func TestReloadSendsNoNewCredentialToAnOldAddress(t *testing.T) {
	f := newFixture(t, whoami)
	s := f.open()
	f.write("token", "other")
	f.point(f.server.URL + "/clusters/other")
	checkReload(t, s, Moved)
	checkReload(t, s, Moved)
	checkCaller(t, s, "first")
}

func TestCloseEndsWatches(t *testing.T) {
	s := newFixture(t, whoami).open()
	w := startWatch(t, s)
	s.Close()
	awaitEnd(t, w)
}

func TestClientsShareOneLimit(t *testing.T) {
	requests := make(chan *http.Request, 2)
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		whoami(w, r)
	})
	s := must(Open(Source{Side: Upstream, Kubeconfig: filepath.Join(f.dir, "kubeconfig"), Path: "root:team", QPS: 1e-4, Burst: 1}))
	defer s.Close()
	checkCaller(t, s, "first")
	if r := <-requests; !strings.HasPrefix(r.UserAgent(), "kcp-syncer/") || !strings.HasPrefix(r.URL.Path, "/clusters/root:team/api/") {
		t.Errorf("got a request for %s from %s", r.URL.Path, r.UserAgent())
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := s.Metadata.Resource(pods).Get(ctx, "web", metav1.GetOptions{})
	checkLine(t, err, "rate limiter")
}

func TestExecPlugin(t *testing.T) {
	f := newFixture(t, whoami)
	use := func(command string) *Server {
		f.write("kubeconfig", kubeconfig(trusting(f.server.URL),
			"exec: {apiVersion: client.authentication.k8s.io/v1beta1, "+command+"}"))
		return f.open()
	}
	const credential = `{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","status":{"token":"plugged"}}`
	checkCaller(t, use("command: echo, args: ['"+credential+"']"), "plugged")

	s := use("command: no-such-plug-in")
	_, err := ask(t.Context(), s)
	checkLine(t, s.Explain(err), "exec plug-in", "no-such-plug-in not found")
}

func TestProxy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "proxied")
		whoami(w, r)
	}))
	defer proxy.Close()
	f := newFixture(t, whoami)
	f.write("kubeconfig", kubeconfig("server: 'http://"+f.server.Listener.Addr().String()+"', proxy-url: '"+proxy.URL+"'", ""))
	s := f.open()
	checkCaller(t, s, "proxied")

	s.Close()
	proxy.Close()
	_, err := s.Dynamic.Resource(pods).List(t.Context(), metav1.ListOptions{})
	checkLine(t, s.Explain(err), "cannot reach the proxy")
}
