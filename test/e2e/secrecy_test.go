package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestUnnamedSecretsAreNeverRead(t *testing.T) {
	env := harness.New(t)
	up := env.Place("shop")
	up.Apply(secretOf("listed", "there before the agent"))
	answers, kubeconfig := recordAnswers(t, env)
	env.StartAgent("--resources=deployments", "--from-kubeconfig="+kubeconfig)

	up.Apply(secretOf("watched", "made under its eyes") + "\n---\n" + secretOf("named", "meant for the cluster"))
	up.Apply(deploymentWith("web", `{containers: [{name: app, image: a, envFrom: [{secretRef: {name: named}}]}]}`))
	down := env.Mapped("shop")
	down.Await("secret/named")
	roundTrip(env, "shop", "later")

	down.ExpectAbsent("secret/listed")
	down.ExpectAbsent("secret/watched")
	for name, want := range map[string]bool{"listed": false, "watched": false, "named": true} {
		harness.Equal(t, "whether the agent got the data of "+name, answers.hold(up.Get("secret/"+name).SecretData("value")), want)
	}
}

// answerLog holds the bodies of a server's answers.
type answerLog struct {
	mu     sync.Mutex
	bodies []byte
}

func (l *answerLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bodies = append(l.bodies, p...)
	return len(p), nil
}

// hold looks for a Secret's value as protobuf and as JSON carry it.
func (l *answerLog) hold(value string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Contains(l.bodies, []byte(value)) || bytes.Contains(l.bodies, base64.StdEncoding.AppendEncode(nil, []byte(value)))
}

// recordAnswers starts a proxy in front of the workspace, and returns its log and a kubeconfig for it.
func recordAnswers(t *testing.T, env *harness.Env) (*answerLog, string) {
	backend, err := url.Parse(env.Up.URL)
	if err != nil {
		t.Fatal(err)
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(env.Up.Config()))
	if err != nil {
		t.Fatal(err)
	}
	answers := &answerLog{}
	server := httptest.NewTLSServer(&httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: backend.Scheme, Host: backend.Host})
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(r *http.Response) error {
			r.Body = struct {
				io.Reader
				io.Closer
			}{io.TeeReader(r.Body, answers), r.Body}
			return nil
		},
	})
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return answers, env.Connect(lab.Access{URL: server.URL + backend.Path, CA: ca, Token: env.Up.Token}).Kubeconfig
}
