package harness

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/test/lab"
)

var quiet = log.New(io.Discard, "", 0)

// Intercept returns the kubeconfig of a proxy in front of a side. It passes each request on, unless answer says that
// it has dealt with that.
func (e *Env) Intercept(side *Side, answer func(http.ResponseWriter, *http.Request) bool) string {
	e.t.Helper()
	proxy := e.proxyTo(side)
	return e.serve(side, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answer(w, r) {
			proxy.ServeHTTP(w, r)
		}
	})).Kubeconfig
}

func (e *Env) address(side *Side) *url.URL {
	address, err := url.Parse(side.URL)
	must(e.t, err)
	return address
}

// proxyTo has no credential of its own, and so leaves each client its identity.
func (e *Env) proxyTo(side *Side) *httputil.ReverseProxy {
	backend := e.address(side)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(side.Config()))
	must(e.t, err)
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: backend.Scheme, Host: backend.Host}) },
		Transport: transport, ErrorLog: quiet,
	}
}

// serve returns the side at the handler's address.
func (e *Env) serve(side *Side, handler http.Handler) *Side {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	e.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return e.Connect(lab.Access{URL: server.URL + e.address(side).Path, CA: ca, Token: side.Token})
}
