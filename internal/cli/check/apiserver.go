package check

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// tryAPIServerName does what a Pod does that dials https://kubernetes.default.svc. It only warns, since most programs go by their
// environment variables instead.
func (w *checkedWorkspace) tryAPIServerName(ctx context.Context) (string, error) {
	if w.podToken == "" {
		return "", skipped("a token that works")
	}
	forPods, err := w.podEndpoint()
	if err != nil {
		return "", err
	}
	address, err := url.Parse(forPods.URL)
	if err != nil {
		return "", err
	}
	const name = api.APIServerService + ".default.svc"
	err = present(ctx, kubeconfig.Endpoint{URL: "https://" + address.Host, CA: forPods.CA, ServerName: name}, w.podToken)
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		return "", warning(fmt.Sprintf("a program that dials https://%s will refuse the certificate of %s: add the names %s to that certificate",
			name, address.Host, strings.Join(api.APIServerNames(w.options.ClusterDomain), ", ")))
	} else if err != nil {
		return "", warning(fmt.Sprintf("%s does not answer to the name %s: %v: have its load balancer pass that name through", address.Host, name, err))
	}
	return address.Host + " answers to " + name, nil
}
