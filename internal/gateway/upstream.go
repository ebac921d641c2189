package gateway

import (
	"errors"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// upstream is the way to kcp. It adds no credential to a request.
type upstream struct {
	server *connect.Server
	base   *url.URL // without a workspace
}

func newUpstream(server *connect.Server) (*upstream, error) {
	host, _, _ := strings.Cut(server.Config.Host, "/clusters/")
	base, err := url.Parse(host)
	return &upstream{server, base}, err
}

func (u *upstream) proxy() *httputil.ReverseProxy {
	return tunnel.Proxy(u.server.Config.Transport, func(r *httputil.ProxyRequest) {
		r.SetURL(u.base)
		r.Out.URL.RawQuery = r.In.URL.RawQuery
	}, u.explain)
}

// explain makes the failure to reach kcp the gateway's own, so that it does not pass for kcp's answer.
func (u *upstream) explain(err error) error {
	return errors.New("gateway: " + u.server.Explain(err).Error())
}
