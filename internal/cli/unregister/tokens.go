package unregister

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/credentials/revocation"
	"github.com/kcp-syncer/syncer/internal/kube/identity"
)

// planTokens tells, once the SyncTarget has gone, what has become of the cluster's tokens. Finding that out
// takes a write, and so waits for the user's yes.
func (r *Request) planTokens(ctx context.Context) (step, error) {
	if !r.registered {
		return nil, nil
	}
	lifetime, err := r.tokenLifetime(ctx)
	return func(ctx context.Context) error {
		var revokes bool
		namespace, err := revocation.FindNamespace(ctx, r.Upstream)
		if err == nil {
			revokes, err = revocation.Try(ctx, r.Upstream, r.UpstreamSource, namespace)
		}
		r.say("%s", fateOfTokens(revokes, err, lifetime, time.Now()))
		return nil
	}, err
}

// tokenLifetime returns the longest of the Pods' tokens in the cluster, or zero. Upstream keeps no record of them.
func (r *Request) tokenLifetime(ctx context.Context) (longest time.Duration, _ error) {
	if r.Cluster == nil {
		return 0, nil
	}
	client, err := corev1client.NewForConfigAndClient(r.Cluster.Config, r.Cluster.HTTP)
	if err != nil {
		return 0, err
	}
	list, err := client.Secrets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: api.LabelOrigin + "=" + r.Origin})
	if err != nil {
		return 0, r.Cluster.Explain(err)
	}
	for _, secret := range list.Items {
		if claims, err := identity.Parse(string(secret.Data["token"])); err == nil && api.Reserved(secret.Name) {
			longest = max(longest, time.Duration(claims.Expiry-claims.IssuedAt)*time.Second)
		}
	}
	return longest, nil
}

// fateOfTokens counts a lifetime from now, since the agent could renew a token until a moment ago.
func fateOfTokens(revokes bool, unknown error, lifetime time.Duration, now time.Time) string {
	if revokes {
		return "The Pods' tokens, and any credential from register, are revoked. kcp's caches may accept one for another minute."
	}
	finding := "this kcp does not revoke tokens, so the Pods' tokens work"
	if unknown != nil {
		finding = fmt.Sprintf("whether this kcp revokes tokens is not known (%v), so the Pods' tokens may work", unknown)
	}
	end := fmt.Sprintf("within the agent's --token-lifetime, which is %.0fh by default", config.Default().TokenLifetime.Hours())
	if lifetime > 0 {
		end = "by " + now.Add(lifetime+time.Minute).UTC().Format("2006-01-02 15:04 MST")
	}
	return fmt.Sprintf("Warning: %s until they end, %s. To stop them sooner, take the roles from their ServiceAccounts.\n"+
		"The agent's credential has lost the rights that register gave it.", finding, end)
}
