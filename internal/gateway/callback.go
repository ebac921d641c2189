package gateway

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"

	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// WebhookOptions are the settings of the second listener, which only kcp needs to reach.
type WebhookOptions struct {
	// Listen is empty if there is none.
	Listen string
	// URL and CAFile say how kcp reaches and verifies it, if not at that address and by the serving certificate.
	URL, CAFile string
}

// callback returns the URL and the CA that agents write into webhook configurations.
func (o WebhookOptions) callback(serving *tls.Certificate) (callback webhook.Gateway, err error) {
	if o.Listen == "" && o != (WebhookOptions{}) {
		return callback, errors.New("--webhook-url and --webhook-ca-file describe a listener: add --webhook-listen")
	} else if o.Listen == "" {
		return callback, nil
	}
	callback.URL = strings.TrimSuffix(cmp.Or(o.URL, "https://"+o.Listen), "/")
	u, err := url.Parse(callback.URL)
	switch {
	case o.URL == "" && (err != nil || u.Hostname() == "" || u.Port() == "0" || net.ParseIP(u.Hostname()).IsUnspecified()):
		return callback, fmt.Errorf("kcp cannot dial --webhook-listen %s as it stands: add --webhook-url", o.Listen)
	case err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(callback.URL, "?#"):
		return callback, fmt.Errorf("--webhook-url %q must start with https://HOST, and have no user, query or fragment", o.URL)
	}
	trusted, err := o.trusted(serving, u.Hostname())
	if err == nil {
		callback.CA, err = certutil.EncodeCertificates(trusted...)
	}
	return callback, err
}

func (o WebhookOptions) trusted(serving *tls.Certificate, host string) ([]*x509.Certificate, error) {
	if o.CAFile != "" {
		trusted, err := certutil.CertsFromFile(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--webhook-ca-file: %w", err)
		}
		return trusted, nil
	}
	if err := serving.Leaf.VerifyHostname(host); err != nil {
		return nil, fmt.Errorf("kcp would refuse the gateway's certificate (%w): add that name to it, or set --webhook-url", err)
	}
	return x509.ParseCertificates(bytes.Join(serving.Certificate, nil))
}

// currentCallback holds the callback, which changes with the certificate. The zero value holds none.
type currentCallback struct {
	mu      sync.Mutex
	present webhook.Gateway
	changed chan struct{}
}

// get also returns a channel that is closed at the next change.
func (o *currentCallback) get() (webhook.Gateway, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.changed == nil {
		o.changed = make(chan struct{})
	}
	return o.present, o.changed
}

func (o *currentCallback) set(next webhook.Gateway) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.changed != nil && !bytes.Equal(o.present.CA, next.CA) {
		close(o.changed)
		o.changed = nil
	}
	o.present = next
}
