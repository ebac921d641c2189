package tunnel

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
)

// NewClient returns one for a gateway. Without a CA, it trusts the system's, and without a proxy's URL it
// follows $HTTPS_PROXY.
func NewClient(ca []byte, proxyURL string) *http.Client {
	proxy := http.ProxyFromEnvironment
	if proxyURL != "" {
		proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxyURL) }
	}
	settings := &tls.Config{}
	if ca != nil {
		settings.RootCAs = x509.NewCertPool()
		settings.RootCAs.AppendCertsFromPEM(ca)
	}
	return &http.Client{
		// Each dial needs a connection of its own, or it would reach the same replica every time.
		Transport:     &http.Transport{Proxy: proxy, TLSClientConfig: settings, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
