// Package probe is the plain HTTP server of each long-running command: health, readiness, metrics and, on request, profiles.
package probe

import (
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"
)

// Routes are what the server answers with.
type Routes struct {
	// Ready says why the agent is not.
	Ready   func() error
	Metrics http.Handler
	Pprof   bool
}

// Serve listens on an address until stop is called.
func Serve(address string, routes Routes) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w: choose another address", err)
	}
	return ServeOn(listener, routes), nil
}

// ServeOn is Serve for a listener that is open.
func ServeOn(listener net.Listener, routes Routes) (stop func()) {
	mux := http.NewServeMux()
	// A restart mends no server, so health depends on none.
	mux.Handle("GET /healthz", check(func() error { return nil }))
	mux.Handle("GET /readyz", check(routes.Ready))
	if routes.Metrics != nil {
		mux.Handle("GET /metrics", routes.Metrics)
	}
	if routes.Pprof {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }
}

func check(problem func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := problem(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}
