package token

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/identity"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// issuer fills the Secrets and ConfigMaps.
type issuer struct {
	accounts   apply.Client
	translator *translate.Translator
	applier    *workspace.Applier
	needs      *needs.Graph
	endpoint   func() kubeconfig.Endpoint
	expiries   *Expiries
	lifetime   time.Duration
}

func (i issuer) anchorOf(namespace string) workspace.Ref {
	return workspace.Ref{Resource: kinds.Secrets, Namespace: namespace, Name: api.AnchorName(i.translator.Target)}
}

// await declares some needs, and waits for them. It adds the namespace only until that exists, so that a token
// which is left over keeps none.
func (i issuer) await(o *object, needs ...workspace.Ref) error {
	if !i.applier.HasNamespace(o.Namespace) {
		needs = append(needs, workspace.NamespaceRef(o.Namespace))
	}
	if i.needs.Declare(o.Ref, needs); len(needs) == 0 {
		return nil
	}
	return i.needs.Await(o.Ref, func(need workspace.Ref, outcome error) error {
		if need.Resource == kinds.ServiceAccounts {
			return nil
		}
		return outcome
	})
}

func (i issuer) apply(ctx context.Context, o *object, want *translate.Copy) error {
	_, err := i.applier.Apply(ctx, o.resource.Cluster, want, o.have, workspace.Compare(o.have, want), &o.Memo.repairs)
	return err
}

func (i issuer) applyText(ctx context.Context, o *object, key, text string) error {
	if err := i.await(o); err != nil {
		return err
	}
	return i.apply(ctx, o, i.translator.Own("v1", "ConfigMap", o.Namespace, o.Name, map[string]any{"data": map[string]any{key: text}}))
}

// applyToken issues a token if the Secret has none that is good, and comes back when that is due.
func (i issuer) applyToken(ctx context.Context, o *object) error {
	var token []byte
	if o.have != nil {
		token, _ = base64.StdEncoding.DecodeString(o.have.Text("data.token"))
	}
	claims, _ := identity.Parse(string(token)) // With no claims, it matches nothing below.
	wanted, known := i.identify(o, claims)
	if !known {
		return nil
	}
	if claims.Expiry > 0 {
		i.expiries.set(o.Ref, time.Unix(claims.Expiry, 0))
	}
	accountRef, anchorRef := workspace.Ref{Resource: kinds.ServiceAccounts, Namespace: o.Namespace, Name: wanted.Account}, i.anchorOf(o.Namespace)
	if err := cmp.Or(i.await(o, accountRef, anchorRef), workspace.Listed(i.accounts, o.Namespace)); err != nil {
		return err
	}
	account, anchor := i.accounts.Get(o.Namespace, wanted.Account), o.resource.Upstream.Get(o.Namespace, anchorRef.Name)
	if account == nil {
		return nil // Its workloads say so, and its return brings this Secret back.
	} else if anchor == nil {
		return queue.ErrStale
	}
	want, err := i.secret(o, string(token))
	if err != nil {
		return err
	}
	if good := plan.UntilRenewal(plan.TokenFacts{
		Current: claims.Kubernetes.Account.UID == account.UID && claims.Kubernetes.Anchor.UID == anchor.UID,
		Intact:  workspace.Compare(o.have, want) == workspace.Difference{},
		Due:     claims.Due(), Issued: o.Memo.issued, Now: time.Now(),
	}); good > 0 {
		o.After(good)
		return nil
	}
	return i.issue(ctx, o, identity.Request{
		Namespace: o.Namespace, Account: wanted.Account, Audience: wanted.Audience, Lifetime: i.lifetime, Anchor: identity.Named{Name: anchor.Name, UID: anchor.UID},
	})
}

func (i issuer) issue(ctx context.Context, o *object, request identity.Request) error {
	upstream := i.accounts.Server
	token, err := identity.Issue(ctx, upstream.Dynamic, request)
	if err != nil {
		return upstream.Explain(err)
	}
	want, err := i.secret(o, token)
	if err == nil {
		err = i.apply(ctx, o, want)
	}
	if err == nil {
		o.Memo.issued = time.Now()
	}
	return err
}

// identify finds what the Secret is for. If only old Pods still mount it, its present token tells.
func (i issuer) identify(o *object, claims identity.Claims) (translate.Token, bool) {
	candidates := []translate.Token{i.needs.Token(o.Ref), {Account: claims.Kubernetes.Account.Name}}
	for _, audience := range claims.Audiences {
		candidates = append(candidates, translate.Token{Account: claims.Kubernetes.Account.Name, Audience: audience})
	}
	if found := slices.IndexFunc(candidates, func(t translate.Token) bool { return t.SecretName() == o.Name }); found >= 0 {
		return candidates[found], true
	}
	return translate.Token{}, false
}

func (i issuer) secret(o *object, token string) (*translate.Copy, error) {
	files, err := i.endpoint().Files(o.Namespace, token)
	data := make(map[string]any, len(files))
	for name, content := range files {
		data[name] = base64.StdEncoding.EncodeToString(content)
	}
	return i.translator.Own("v1", "Secret", o.Namespace, o.Name, map[string]any{"data": data}), err
}
