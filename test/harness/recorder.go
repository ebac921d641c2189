package harness

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Recorder is a proxy that notes each request to one side. An agent that is given its kubeconfig also takes it
// for the address of kcp, so real Pods then need --workload-server and --workload-ca-file.
type Recorder struct {
	// Side reaches the server through it.
	*Side

	mu       sync.Mutex
	requests []*Request
}

// Request is one request that a Recorder passed on.
type Request struct {
	Method string
	URL    *url.URL
	// Status is that of the server's answer, or zero while there is none.
	Status int
}

func (r Request) String() string { return r.Method + " " + r.URL.RequestURI() }

// IsWatch reports whether the request opened a watch.
func (r Request) IsWatch() bool { return r.URL.Query().Get("watch") == "true" }

// IsHeartbeat reports whether the request is one that an idle agent makes to show that it is alive.
func (r Request) IsHeartbeat() bool {
	return strings.Contains(r.URL.Path, "/synctargets/") || strings.Contains(r.URL.Path, "/leases")
}

// Record starts a Recorder in front of a side.
func (e *Env) Record(side *Side) *Recorder {
	e.t.Helper()
	r := &Recorder{}
	proxy := e.proxyTo(side)
	proxy.ModifyResponse = r.noteAnswer
	r.Side = e.serve(side, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		request := &Request{Method: req.Method, URL: req.URL}
		r.note(request)
		proxy.ServeHTTP(w, req.WithContext(context.WithValue(req.Context(), r, request)))
	}))
	return r
}

func (r *Recorder) note(request *Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, request)
}

func (r *Recorder) noteAnswer(answer *http.Response) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	answer.Request.Context().Value(r).(*Request).Status = answer.StatusCode
	return nil
}

// Reset forgets the requests so far.
func (r *Recorder) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = nil
}

// Requests returns all requests since the last Reset.
func (r *Recorder) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := make([]Request, len(r.requests))
	for i, request := range r.requests {
		requests[i] = *request
	}
	return requests
}

// Writes returns the requests since the last Reset that are neither reads nor heartbeats.
func (r *Recorder) Writes() []Request {
	return slices.DeleteFunc(r.Requests(), func(request Request) bool {
		return request.Method == http.MethodGet || request.IsHeartbeat()
	})
}
