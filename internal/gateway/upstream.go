package gateway

import (
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// upstream is the way to kcp. It adds no credential to a request.
type upstream struct {
	server *connect.Server
	base   *url.URL // without a workspace
	// started has the callers to whom kcp has just said that it has started.
	started *cache.LRUExpireCache
}

func newUpstream(server *connect.Server) (*upstream, error) {
	host, _, _ := strings.Cut(server.Config.Host, "/clusters/")
	base, err := url.Parse(host)
	return &upstream{server, base, cache.NewLRUExpireCache(startedCallers)}, err
}

func (u *upstream) proxy() *httputil.ReverseProxy {
	return tunnel.Proxy(u, func(r *httputil.ProxyRequest) {
		r.SetURL(u.base)
		r.Out.URL.RawQuery = r.In.URL.RawQuery
	}, u.explain)
}

// explain makes the failure to reach kcp the gateway's own, so that it does not pass for kcp's answer.
func (u *upstream) explain(err error) error {
	for _, own := range []error{errStarting, errTooManyRows} {
		if errors.Is(err, own) {
			return own
		}
	}
	words := "gateway: " + u.server.Explain(err).Error()
	if failed, is := errors.AsType[*net.OpError](err); is && failed.Op == "dial" {
		return outage(words) // Any later failure may have followed a write.
	}
	return errors.New(words)
}

var conflictRetries = wait.Backoff{Steps: 20, Duration: 5 * time.Millisecond, Factor: 1.3, Jitter: 1}

// attempt passes a write on. It answers the caller, unless it returns an error, as it does for a conflict.
func (u *upstream) attempt(w http.ResponseWriter, r *http.Request) (failure error) {
	proxy := u.proxy()
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.StatusCode == http.StatusConflict {
			return apierrors.NewConflict(schema.GroupResource{Resource: "object"}, r.URL.Path, errors.New("it has been modified; apply your changes to the latest version"))
		}
		return nil
	}
	proxy.ErrorHandler = func(_ http.ResponseWriter, _ *http.Request, err error) {
		if failure = err; !apierrors.IsConflict(err) {
			failure = u.explain(err)
		}
	}
	proxy.ServeHTTP(w, r)
	return failure
}
