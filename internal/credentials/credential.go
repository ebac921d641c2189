package credentials

import (
	"bytes"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/identity"
)

const (
	// KubeconfigKey is the key of an applied Secret.
	KubeconfigKey = "kubeconfig"
	// Lifetime is what is asked for, and so about how long an agent may be off and still come back.
	Lifetime = 90 * 24 * time.Hour

	// HomeFile names the file with the credential for the agent's home. It is hidden, so that it does not pass for a workspace's.
	HomeFile = ".home"

	tokenKey   = "token"
	renewalAge = 24 * time.Hour
)

// RenewedName names the Secret that holds the renewed token of an applied one. It has the same label.
func RenewedName(applied string) string { return applied + ".renewed" }

// credential is one workspace's kubeconfig, with the best token that there is for it.
type credential struct {
	secret identity.Named
	// file is its name in the folder.
	file       string
	kubeconfig []byte
	// claims is nil for a credential that cannot be renewed.
	claims *identity.Claims
}

func newCredential(applied corev1.Secret, renewedToken string) credential {
	c := credential{secret: identity.Named{Name: applied.Name, UID: applied.UID}, file: applied.Name, kubeconfig: applied.Data[KubeconfigKey]}
	if applied.Name == api.HomeName(applied.Labels[api.LabelCredential]) {
		c.file = HomeFile
	}
	token := tokenOf(c.kubeconfig)
	claims, err := identity.Parse(token)
	if err != nil || claims.Kubernetes.Anchor.UID == "" {
		return c
	}
	c.claims = &claims
	if renewed, err := identity.Parse(renewedToken); err == nil && sameHolder(renewed, claims) && renewed.IssuedAt > claims.IssuedAt {
		c.kubeconfig, c.claims = bytes.ReplaceAll(c.kubeconfig, []byte(token), []byte(renewedToken)), &renewed
	}
	return c
}

// tokenOf returns the current context's token, if it has one. Faults are for the file's reader to report.
func tokenOf(kubeconfig []byte) string {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return ""
	}
	if current := config.Contexts[config.CurrentContext]; current != nil && config.AuthInfos[current.AuthInfo] != nil {
		return config.AuthInfos[current.AuthInfo].Token
	}
	return ""
}

// sameHolder compares the accounts and the bindings, by name and by UID.
func sameHolder(a, b identity.Claims) bool { return a.Kubernetes == b.Kubernetes }

func (c credential) due(now time.Time) bool {
	if c.claims == nil {
		return false
	}
	granted := time.Duration(c.claims.Expiry-c.claims.IssuedAt) * time.Second
	return now.Sub(time.Unix(c.claims.IssuedAt, 0)) >= min(renewalAge, granted/2)
}
