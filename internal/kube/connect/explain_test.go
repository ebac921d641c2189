package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestExplainAnswers(t *testing.T) {
	for name, tc := range map[string]struct {
		code      int
		message   string
		want      []string // nil where the error is about the object, and must pass unchanged
		transient bool
	}{
		"credential":   {401, "Unauthorized", []string{"(401)", "new one"}, true},
		"permission":   {403, `pods is forbidden: User "agent" cannot list resource "pods"`, []string{"(403)", "cannot list", "workspace exists"}, false},
		"bare 403":     {403, "access denied", []string{"(403)"}, false},
		"throttled":    {429, "Too many requests", []string{"(429)"}, true},
		"storage":      {500, "etcdserver: request timed out", []string{"(500)", "etcdserver"}, true},
		"unavailable":  {503, "shutting down", []string{"(503)"}, true},
		"Pod Security": {403, `pods "web" is forbidden: violates PodSecurity "baseline:latest"`, nil, false},
		"denied":       {403, `admission webhook "policy.test" denied the request`, nil, false},
		"webhook down": {500, `failed calling webhook "policy.test": http2: client connection lost`, nil, false},
		"stray field":  {500, "failed to create typed patch object: .spec.x: field not declared in schema", nil, false},
		"not found":    {404, `pods "web" not found`, nil, false},
		"invalid":      {422, `Pod "web" is invalid`, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(tc.code)
				_, _ = fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"message":%q}`, tc.code, tc.message)
			})
			s := f.open()
			_, err := ask(t.Context(), s)
			got := s.Explain(err)
			if tc.want != nil {
				checkLine(t, got, append(tc.want, "upstream: "+f.server.URL)...)
			} else if got.Error() != tc.message {
				t.Errorf("explained as %q, want it unchanged", got)
			}
			if !errors.Is(got, err) || apierrors.IsUnauthorized(got) != (tc.code == 401) {
				t.Errorf("%q hides the server's error", got)
			}
			if again := s.Explain(got); again.Error() != got.Error() {
				t.Errorf("explained twice: %q", again)
			}
			if Transient(got) != tc.transient {
				t.Errorf("Transient(%q) = %t", got, !tc.transient)
			}
		})
	}
}

func TestExplainPassesOtherErrors(t *testing.T) {
	s := newFixture(t, whoami).open()
	cancelled := &url.Error{Op: "Get", Err: context.Canceled}
	for _, err := range []error{nil, errors.New("no PodSpec there"), syscall.ENOENT, cancelled} {
		if got := s.Explain(err); fmt.Sprint(got) != fmt.Sprint(err) || Transient(err) {
			t.Errorf("%v was taken for a fault: %v", err, got)
		}
	}
}

func TestExplainIsSteady(t *testing.T) {
	s := newFixture(t, whoami).open()
	get := func(n int, err error) error { return &url.Error{Op: "Get", URL: fmt.Sprint("/pods/", n), Err: err} }
	for want, fail := range map[string]func(n int) error{
		"does not resolve": func(n int) error { return get(n, &net.DNSError{Server: fmt.Sprint(n)}) },
		"connection broke": func(n int) error {
			return get(n, &net.OpError{Op: "read", Source: &net.TCPAddr{Port: n}, Err: syscall.ECONNRESET})
		},
		"(500)": func(n int) error {
			return apierrors.NewInternalError(fmt.Errorf(`Get "https://shard.test/%d": read tcp 127.0.0.1:%d->127.0.0.1:2379: reset`, n, n))
		},
	} {
		first, second := s.Explain(fail(1)), s.Explain(fail(2))
		checkLine(t, first, want)
		if first.Error() != second.Error() {
			t.Errorf("one fault has two texts:\n%v\n%v", first, second)
		}
	}
}

func checkFault(t *testing.T, s *Server, wants ...string) {
	t.Helper()
	_, err := ask(t.Context(), s)
	checkLine(t, s.Explain(err), append(wants, s.Config.Host)...)
	if !Transient(err) {
		t.Errorf("%v is not transient", err)
	}
}

func TestRefusedConnection(t *testing.T) {
	f := newFixture(t, whoami)
	f.server.Close()
	checkFault(t, f.open(), "cannot reach", "connection refused")
}

func TestBadCertificates(t *testing.T) {
	checkFault(t, newFixtureWith(t, newKeyPair("server", -time.Hour), whoami).open(), "not trusted", "has expired or")

	f := newFixture(t, whoami)
	f.write("kubeconfig", kubeconfig(trusting(f.server.URL)+", tls-server-name: other.test", ""))
	checkFault(t, f.open(), "not trusted", "other.test")
}

// blackHole stands between the client and the server. Once it is on, connections stay open and carry nothing.
type blackHole struct{ on atomic.Bool }

func newBlackHole(f *fixture) *blackHole {
	hole := &blackHole{}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	f.t.Cleanup(func() { _ = listener.Close() })
	f.point("https://" + listener.Addr().String())
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server := must(net.Dial("tcp", f.server.Listener.Addr().String()))
			go hole.relay(client, server)
			go hole.relay(server, client)
		}
	}()
	return hole
}

func (h *blackHole) relay(to io.WriteCloser, from io.Reader) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 4096)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if !h.on.Load() {
			_, _ = to.Write(buffer[:n])
		}
	}
}

func TestServerSilentFromTheStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, whoami)
	newBlackHole(f).on.Store(true)
	checkFault(t, f.open(), "cannot reach", "does not answer")
}

func TestServerFallsSilentAndReturns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, whoami)
	hole := newBlackHole(f)
	s := f.open()
	w := startWatch(t, s)

	hole.on.Store(true)
	awaitEnd(t, w)

	hole.on.Store(false)
	checkCaller(t, s, "first")
}
