package syncer

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/identity"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// renewalPause keeps a clock that runs ahead of upstream's from renewing a token without end.
const renewalPause = time.Minute

// supply keeps one of the agent's own Secrets or ConfigMaps for as long as something needs it.
func (p *pass) supply(ctx context.Context) error {
	if p.key == p.anchorKey(p.key.namespace) {
		return p.ensureAnchor(ctx)
	}
	err := p.supplyCopy(ctx)
	if targetOf(p.resource.originals.Get(p.key.namespace, p.key.name)) == p.Target {
		return errors.Join(err, blocked(reasonInvalid, "names that start with %s are the agent's own: rename it", api.ReservedPrefix))
	}
	return err
}

func (p *pass) supplyCopy(ctx context.Context) error {
	p.live = p.ours(p.resource.copies, p.Map(p.key.namespace), p.key.name)
	switch {
	case p.needs.Needed(p.key):
		p.unlinger()
	case !p.live.exists():
		p.forget(p.key)
		*p.memo = memo{token: p.memo.token} // A workload may be about to declare its need.
		return nil
	default:
		if used, err := p.inUse(ctx); err != nil {
			return err
		} else if !used && !p.target.Load().Spec.Paused {
			return p.drop(ctx)
		}
	}
	if ns := p.upstream.namespaces.Get("", p.key.namespace); ns == nil || ns.Deleting {
		return nil
	}
	if !p.live.exists() {
		if err := p.ensureNamespace(ctx, p.key.namespace); err != nil {
			return err
		}
	}
	switch p.key {
	case key{kinds.ConfigMaps, p.key.namespace, translate.CAConfigMap}:
		return p.supplyText(ctx, corev1.ServiceAccountRootCAKey, string(p.endpoint(p.id.name).CA))
	case key{kinds.ConfigMaps, p.key.namespace, translate.NamespaceConfigMap}:
		return p.supplyText(ctx, corev1.ServiceAccountNamespaceKey, p.key.namespace)
	}
	return p.supplyToken(ctx)
}

func (p *pass) supplyText(ctx context.Context, name, text string) error {
	want := p.Supply("v1", "ConfigMap", p.key.namespace, p.key.name, map[string]any{"data": map[string]any{name: text}})
	return p.converge(ctx, p.resource.copies, want, p.live, p.memo)
}

// supplyToken issues a token if the Secret has none that is good, and comes back when that is due.
func (p *pass) supplyToken(ctx context.Context) error {
	token := p.liveToken()
	claims, _ := identity.Parse(token) // With no claims, it matches nothing below.
	wanted, known := p.whichToken(claims)
	if !known {
		return nil
	}
	if claims.Expiry > 0 {
		p.expiries.set(p.key, time.Unix(claims.Expiry, 0))
	}
	anchorKey := p.anchorKey(p.key.namespace)
	p.declare(p.key, []key{{kinds.ServiceAccounts, p.key.namespace, wanted.Account}, anchorKey})
	account := p.upstream.accounts.Get(p.key.namespace, wanted.Account)
	if account == nil {
		return nil // Its workloads say so, and its return brings this key back.
	}
	if err := p.reconcile(ctx, anchorKey); err != nil {
		return err
	}
	anchor := p.resource.originals.Get(anchorKey.namespace, anchorKey.name)
	if anchor == nil {
		return errStale
	}

	want, err := p.tokenSecret(token)
	if err != nil {
		return err
	}
	due := claims.Due()
	if earliest := p.memo.issued.Add(renewalPause); due.Before(earliest) {
		due = earliest
	}
	if claims.Kubernetes.Account.UID == account.UID && claims.Kubernetes.Anchor.UID == anchor.UID &&
		time.Until(due) > 0 && p.live.compare(want) == (difference{}) {
		p.queue.AddAfter(p.key, time.Until(due))
		p.settledAt = versions{copied: p.live.GetResourceVersion()}
		return nil
	}

	token, err = identity.Issue(ctx, p.server.Dynamic, identity.Request{
		Namespace: p.key.namespace, Account: wanted.Account, Audience: wanted.Audience,
		Lifetime: p.options.TokenLifetime.Duration, Anchor: identity.Named{Name: anchor.Name, UID: anchor.UID},
	})
	if err != nil {
		return p.server.Explain(err)
	}
	if want, err = p.tokenSecret(token); err == nil {
		err = p.converge(ctx, p.resource.copies, want, p.live, p.memo)
	}
	if err == nil {
		p.memo.issued = time.Now()
	}
	return err
}

func (p *pass) liveToken() string {
	if !p.live.exists() {
		return ""
	}
	token, _ := base64.StdEncoding.DecodeString(field.Path("data.token").Text(p.live.Object))
	return string(token)
}

// whichToken finds what the Secret is for. If only old Pods still mount it, its present token tells.
func (p *pass) whichToken(claims identity.Claims) (translate.Token, bool) {
	candidates := []translate.Token{p.memo.token, {Account: claims.Kubernetes.Account.Name}}
	for _, audience := range claims.Audiences {
		candidates = append(candidates, translate.Token{Account: claims.Kubernetes.Account.Name, Audience: audience})
	}
	i := slices.IndexFunc(candidates, func(t translate.Token) bool { return t.SecretName() == p.key.name })
	if i < 0 {
		return translate.Token{}, false
	}
	p.memo.token = candidates[i]
	return candidates[i], true
}

func (p *pass) tokenSecret(token string) (*translate.Copy, error) {
	files, err := p.endpoint(p.id.name).Files(p.key.namespace, token)
	data := make(map[string]any, len(files))
	for name, content := range files {
		data[name] = base64.StdEncoding.EncodeToString(content)
	}
	return p.Supply("v1", "Secret", p.key.namespace, p.key.name, map[string]any{"data": data}), err
}

func (s *session) anchorKey(namespace string) key {
	return key{kinds.Secrets, namespace, api.AnchorName(s.Target)}
}

// ensureAnchor makes the upstream Secret to which the namespace's tokens are bound.
func (p *pass) ensureAnchor(ctx context.Context) error {
	originals := p.resource.originals
	ns := p.upstream.namespaces.Get("", p.key.namespace)
	if ns == nil || ns.Deleting || !p.needs.Needed(p.key) || originals.Get(p.key.namespace, p.key.name) != nil {
		return nil
	}
	// Whoever deletes the SyncTarget revokes its tokens, and the anchors' going may be the first sign of it.
	if err := p.confirmTarget(ctx); err != nil {
		return err
	}
	anchor := identity.Anchor(p.key.namespace, p.key.name, identity.Named{Name: p.Target, UID: p.targetUID})
	_, err := originals.create(ctx, anchor)
	if apierrors.IsAlreadyExists(err) {
		return errStale
	}
	return err
}
