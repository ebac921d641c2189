// Package gateway stands in front of kcp and adds what that lacks: a Pod's log, exec, attach and portforward,
// through tunnels that agents dial, and strategic merge patches where kcp cannot merge them.
//
// It has no credential and stores nothing. Every question that it asks kcp carries the caller's own token.
package gateway

import (
	"context"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// maxStreams bounds the streams of all tunnels together.
const maxStreams = 1024

// objectPath matches the path of a namespaced object, or one of its subresources, in any workspace.
var objectPath = regexp.MustCompile(`^(/clusters/[^/]+)?/(?:api|apis/([^/]+))/[^/]+/namespaces/([^/]+)/([^/]+)/([^/]+)(?:/([^/]+))?/?$`)

// address is what objectPath finds. workspace is a prefix such as /clusters/root, or empty for the token's own.
type address struct{ workspace, group, namespace, resource, name, subresource string }

type gateway struct {
	ctx     context.Context // ends the tunnels
	kcp     *connect.Server
	base    *url.URL // kcp's, without a workspace
	proxy   *httputil.ReverseProxy
	replica tunnel.Replica
	tunnels tunnels
	streams tunnel.Slots
	merging merging
}

func newGateway(ctx context.Context, kcp *connect.Server, replicas int) (*gateway, error) {
	host, _, _ := strings.Cut(kcp.Config.Host, "/clusters/")
	base, err := url.Parse(host)
	g := &gateway{ctx: ctx, kcp: kcp, base: base, replica: tunnel.Replica{ID: rand.String(10), Count: replicas}, streams: make(tunnel.Slots, maxStreams)}
	g.proxy = tunnel.Proxy(kcp.Config.Transport, func(r *httputil.ProxyRequest) {
		r.SetURL(base)
		r.Out.URL.RawQuery = r.In.URL.RawQuery
	}, g.explain)
	return g, err
}

// explain makes the failure to reach kcp the gateway's own, so that it does not pass for kcp's answer.
func (g *gateway) explain(err error) error {
	return errors.New("gateway: " + g.kcp.Explain(err).Error())
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := g.route(w, r); err != nil {
		tunnel.Refuse(w, err)
	}
}

func (g *gateway) route(w http.ResponseWriter, r *http.Request) error {
	var a address
	if m := objectPath.FindStringSubmatch(r.URL.Path); m != nil {
		a = address{m[1], m[2], m[3], m[4], m[5], m[6]}
	}
	switch {
	case r.URL.Path == "/kcp-syncer/healthz":
		return nil
	case r.Header.Get("Authorization") == "" && r.TLS != nil && len(r.TLS.PeerCertificates) > 0:
		// kubectl starts with discovery, where it shows a server's words only if they are plain text, and never for a 401.
		http.Error(w, "the gateway cannot pass a client certificate on to kcp: use a token, such as one from kubectl create token", http.StatusForbidden)
		return nil
	case r.URL.Path == tunnel.Path:
		return g.acceptTunnel(w, r)
	case a.group == "" && a.resource == "pods" && tunnel.Subresources[a.subresource] != "":
		return g.stream(w, r, a)
	case r.Method == http.MethodPatch && strings.HasPrefix(r.Header.Get("Content-Type"), string(types.StrategicMergePatchType)) && g.mustMerge(r, a):
		return g.merge(w, r)
	}
	g.proxy.ServeHTTP(w, r)
	return nil
}
