package credentials

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/kube/identity"
)

// Current returns the kubeconfig that the agent makes of an applied Secret, and of that with the RenewedName.
func Current(applied, renewed corev1.Secret) []byte {
	return newCredential(applied, string(renewed.Data[tokenKey])).kubeconfig
}

// Supersedes reports whether a token from the home is to replace the one in a kubeconfig. While the agent's own renewals work, it
// replaces only the token of another account.
func Supersedes(token string, kubeconfig []byte, now time.Time) bool {
	offered, err := identity.Parse(token)
	if err != nil {
		return false
	}
	current, err := identity.Parse(tokenOf(kubeconfig))
	return err != nil || !sameHolder(offered, current) || now.After(current.Due()) && offered.IssuedAt > current.IssuedAt
}
