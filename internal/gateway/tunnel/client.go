package tunnel

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
)

// NewClient returns one for a gateway. Without a CA, it trusts the system's.
func NewClient(ca []byte) *http.Client {
	settings := &tls.Config{}
	if ca != nil {
		settings.RootCAs = x509.NewCertPool()
		settings.RootCAs.AppendCertsFromPEM(ca)
	}
	return &http.Client{
		// Each dial needs a connection of its own, or it would reach the same replica every time.
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
