package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/test/lab"
)

// counter is a proxy that counts an agent's requests. The servers' own metrics cannot tell them from their controllers'.
type counter struct {
	kubeconfig string
	server     *httptest.Server

	// watched counts the bytes that watches have brought.
	watched atomic.Int64

	mu     sync.Mutex
	byKind map[string]int
}

func (r *rig) count(access lab.Access) *counter {
	c, backend, quiet := &counter{byKind: map[string]int{}}, got(url.Parse(access.URL)), log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			c.note(p.In)
			p.SetURL(&url.URL{Scheme: backend.Scheme, Host: backend.Host})
		},
		ModifyResponse: func(answer *http.Response) error {
			if answer.Request.URL.Query().Has("watch") {
				answer.Body = countedBody{answer.Body, &c.watched}
			}
			return nil
		},
		Transport: got(rest.TransportFor(rest.AnonymousClientConfig(access.Config()))), ErrorLog: quiet,
	}
	c.server = httptest.NewUnstartedServer(proxy)
	c.server.EnableHTTP2, c.server.Config.ErrorLog = true, quiet
	c.server.StartTLS()
	access.URL, access.CA = c.server.URL+backend.Path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.server.Certificate().Raw})
	c.kubeconfig = got(r.lab.NewEndpoint(access)).Kubeconfig
	return c
}

type countedBody struct {
	io.ReadCloser
	bytes *atomic.Int64
}

func (b countedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	b.bytes.Add(int64(n))
	return n, err
}

// writes is writesIn of the requests since the last take.
func (c *counter) writes() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return writesIn(c.byKind)
}

// writesIn counts those of take's requests that change something, but for heartbeats.
func writesIn(byKind map[string]int) (writes float64) {
	for kind, count := range byKind {
		if verb, _, _ := strings.Cut(kind, " "); isWrite(verb, "") && kind != "PATCH synctargets/status" {
			writes += float64(count)
		}
	}
	return writes
}

// objectPath has the resource, the name and the subresource as its groups.
var objectPath = regexp.MustCompile(`/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/[^/]+)?/([^/]+)(/[^/]+)?(/[^/]+)?$`)

func (c *counter) note(r *http.Request) {
	kind := "discovery"
	switch parts := objectPath.FindStringSubmatch(r.URL.Path); {
	case parts == nil || strings.Contains(r.URL.Path, "/openapi/"):
	case r.URL.Query().Has("watch"):
		kind = "watch"
	case r.Method == http.MethodGet && parts[2] == "":
		kind = "list"
	default:
		kind = r.Method + " " + parts[1] + parts[3]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byKind[kind]++
}

// take returns the requests since the last call, by kind, and logs them.
func (c *counter) take() (total float64, byKind map[string]int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	byKind, c.byKind = c.byKind, map[string]int{}
	var words []string
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		total, words = total+float64(byKind[kind]), append(words, fmt.Sprint(byKind[kind], " ", kind))
	}
	fmt.Fprintln(os.Stderr, "  requests:", strings.Join(words, ", "))
	return total, byKind
}

func (c *counter) stop() {
	c.server.CloseClientConnections()
	c.server.Close()
}
