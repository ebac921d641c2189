// Package revocation finds out whether a kcp refuses a token once the Secret that it is bound to has gone. With
// --service-account-lookup=false some releases do and some do not, and no API tells of that flag.
//
// kcp binds a token only to a Secret that is stored, so a trial makes an empty one and removes it again. It needs
// no right that an agent lacks.
package revocation

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

const (
	// kcp's view of Secrets lags, and it remembers a token that it has accepted. So each look takes a new token.
	looks = 3
	pause = time.Second

	shortestLifetime = 10 * time.Minute
	removalTimeout   = 45 * time.Second
)

// trial takes place in one namespace, with its default ServiceAccount.
type trial struct {
	secrets  corev1client.SecretInterface
	accounts corev1client.ServiceAccountInterface
	// anonymous has no credential, which would count in place of the token on trial.
	anonymous rest.Interface
}

// Try reports whether the workspace revokes tokens. upstream must have been opened from source.
func Try(ctx context.Context, upstream *connect.Server, source connect.Source, namespace string) (bool, error) {
	client, err := corev1client.NewForConfigAndClient(upstream.Config, upstream.HTTP)
	if err != nil {
		return false, err
	}
	source.Anonymous = true
	anonymous, err := connect.Open(source)
	if err != nil {
		return false, err
	}
	defer anonymous.Close()
	revokes, err := trial{client.Secrets(namespace), client.ServiceAccounts(namespace), anonymous.REST}.run(ctx)
	if err != nil {
		return false, fmt.Errorf("upstream: trying a token of %s/default: %w", namespace, err)
	}
	return revokes, nil
}

func (t trial) run(ctx context.Context) (bool, error) {
	unbound, err := t.issue(ctx, nil, shortestLifetime)
	if err != nil {
		return false, err
	}
	if err := t.present(ctx, unbound); err != nil {
		return false, fmt.Errorf("even one that is bound to nothing fails: %w", err)
	}
	tokens, err := t.orphanedTokens(ctx)
	if err != nil {
		return false, err
	}
	for i, token := range tokens {
		if i > 0 {
			time.Sleep(pause)
		}
		if err := t.present(ctx, token); apierrors.IsUnauthorized(err) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// orphanedTokens returns unused tokens whose Secret has gone.
func (t trial) orphanedTokens(ctx context.Context) (tokens []string, err error) {
	name := api.ReservedPrefix + "trial-" + rand.String(8)
	// Whoever may not remove the Secret learns that before there is one.
	if err := t.remove(ctx, name); err != nil {
		return nil, err
	}
	defer func() {
		if left := t.remove(context.WithoutCancel(ctx), name); left != nil {
			err = errors.Join(err, fmt.Errorf("the empty Secret %s may be left: %w: delete it", name, left))
		}
	}()
	if _, err := t.secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	for i := range looks {
		// Tokens with equal claims may be the same.
		token, err := t.issue(ctx, &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: name}, shortestLifetime+time.Duration(i)*time.Minute)
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, token)
	}
	return tokens, nil
}

// remove returns when the Secret has gone. An agent may delete only its anchor, to which Pods' tokens are bound.
// So it gives this one an owner that does not exist, and kcp collects it, as it does an anchor with no SyncTarget.
func (t trial) remove(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	err := t.secrets.Delete(ctx, name, metav1.DeleteOptions{})
	if apierrors.IsForbidden(err) {
		patch := fmt.Appendf(nil, `{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": %q, "uid": %q}]}}`, name+"-owner", uuid.NewUUID())
		_, err = t.secrets.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		_, err := t.secrets.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return true, nil
		}
		return false, err
	})
}

func (t trial) issue(ctx context.Context, boundTo *authenticationv1.BoundObjectReference, lifetime time.Duration) (string, error) {
	granted, err := t.accounts.CreateToken(ctx, "default", &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds())), BoundObjectRef: boundTo},
	}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return granted.Status.Token, nil
}

// present asks for discovery, which a ServiceAccount needs no role to read.
func (t trial) present(ctx context.Context, token string) error {
	return t.anonymous.Get().AbsPath("/api").SetHeader("Authorization", "Bearer "+token).Do(ctx).Error()
}
