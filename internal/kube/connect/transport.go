package connect

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"

	"github.com/kcp-syncer/syncer/internal/version"
)

// A watch may be quiet for hours, so requests have no deadline and the connection is probed instead: after
// probeAfter of silence, the server has answerWithin to show that it is there. client-go's own transport
// takes 45 seconds over this, and can be told otherwise only through the environment.
const (
	probeAfter   = 3 * time.Second
	answerWithin = 5 * time.Second
)

// Over HTTP/1.1 each request in flight needs a connection, and net/http would keep only two for reuse.
const (
	maxIdleConnections = 32
	idleTimeout        = 90 * time.Second
)

func userAgent() string { return "kcp-syncer/" + version.String() }

// switchboard sends each request over the line that was connected last.
type switchboard struct{ current atomic.Pointer[line] }

// line is a transport with one credential and CA, and the connections that it has made.
type line struct {
	transport, streams http.RoundTripper
	dialer             *connrotation.Dialer
	// token replaces the one with which the transports were made.
	token atomic.Pointer[string]
}

// sign comes before client-go's wrapper, which leaves a header that is set.
func (l *line) sign(next http.RoundTripper) http.RoundTripper {
	if token := l.token.Load(); token != nil {
		return transport.NewBearerAuthRoundTripper(*token, next)
	}
	return next
}

func (b *switchboard) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Header.Get("Upgrade") != "" {
		return streams{b}.RoundTrip(req)
	}
	l := b.current.Load()
	return l.sign(l.transport).RoundTrip(req)
}

type streams struct{ *switchboard }

func (s streams) RoundTrip(req *http.Request) (*http.Response, error) {
	l := s.current.Load()
	return l.sign(l.streams).RoundTrip(req)
}

func (b *switchboard) connect(e endpoint) error {
	next, err := newLine(e)
	if err != nil {
		return fmt.Errorf("%s is not usable: %w: correct it, or get a new one", e.from, err)
	}
	if old := b.current.Swap(next); old != nil {
		old.dialer.CloseAll()
	}
	return nil
}

func (b *switchboard) useToken(token string) { b.current.Load().token.Store(&token) }

func (b *switchboard) hangUp() { b.current.Load().dialer.CloseAll() }

func newLine(e endpoint) (*line, error) {
	config, err := e.restConfig()
	if err != nil {
		return nil, err
	}
	dialer := newDialer()
	config.Dial = dialer.DialContext
	config.UserAgent = userAgent()
	config.DisableCompression = config.DisableCompression || e.verbatim
	l := &line{dialer: dialer}
	if l.transport, err = newTransport(config, true); err != nil {
		return nil, err
	}
	config.DisableCompression = true
	l.streams, err = newTransport(config, false)
	return l, err
}

func newDialer() *connrotation.Dialer {
	dialer := &net.Dialer{
		Timeout: answerWithin,
		// HTTP/1.1 has no pings.
		KeepAliveConfig: net.KeepAliveConfig{
			Enable:   true,
			Idle:     probeAfter,
			Interval: time.Second,
			Count:    int(answerWithin / time.Second),
		},
	}
	return connrotation.NewDialer(dialer.DialContext)
}

func newTransport(config *rest.Config, http2 bool) (http.RoundTripper, error) {
	// An exec plug-in hooks into the dialer, the TLS settings and the wrappers here.
	settings, err := config.TransportConfig()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := transport.TLSConfigFor(settings)
	if err != nil {
		return nil, err
	}
	proxy := settings.Proxy
	if proxy == nil {
		proxy = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	return transport.HTTPWrappersForConfig(settings, &http.Transport{
		Proxy:               proxy,
		DialContext:         settings.DialHolder.Dial,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: answerWithin,
		DisableCompression:  settings.DisableCompression,
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     idleTimeout,
		ForceAttemptHTTP2:   http2,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: probeAfter, PingTimeout: answerWithin},
	})
}
