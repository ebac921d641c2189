package credentials

import (
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/internal/kube/identity"
)

// Expiry returns when the credential of a kubeconfig ends: its client certificate, which a server tries first, or
// else its token. It is zero if that does not say. Faults are for the file's reader to report.
func Expiry(kubeconfig, context string) time.Time {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return time.Time{}
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil || rest.LoadTLSFiles(config) != nil {
		return time.Time{}
	}
	if chain, err := certutil.ParseCertsPEM(config.CertData); err == nil {
		return chain[0].NotAfter
	}
	if claims, err := identity.Parse(strings.TrimSpace(config.BearerToken)); err == nil {
		return time.Unix(claims.Expiry, 0)
	}
	return time.Time{}
}
