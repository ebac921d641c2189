package placer

import (
	"context"
	"slices"
	"sync"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// possibleData goes by upstream alone, as an agent must for a lost cluster. Any claim counts, since it may have been bound
// without upstream hearing of it.
func (b units) possibleData(ctx context.Context, u *unit) (map[string]string, error) {
	found := map[string]string{}
	note := func(o *watch.Object, what string) {
		for _, holder := range api.Holders(o.Finalizers) {
			found[holder] = what
		}
	}
	if r := b.resources.Get(kinds.Claims); r != nil {
		if err := workspace.Listed(r.Upstream, u.namespace); err != nil {
			return nil, err
		}
		for _, claim := range r.Upstream.In(u.namespace) {
			if u.isNamespace() || slices.Contains(u.claims, claim.Name) || claim.UID == u.UID {
				note(claim, "a claim")
			}
		}
	}
	for _, m := range u.members {
		if m.resource.ClaimTemplates == "" {
			continue
		}
		whole, err := m.resource.Upstream.Load(ctx, m.Object)
		if err != nil {
			return nil, err
		} else if workspace.MakesClaims(m.resource, whole.Content) {
			note(m.Object, "the claims of "+m.Name)
		}
	}
	return found, nil
}

// observeLeaving asks this cluster what would be left behind or cut short: only bound claims count.
func (b units) observeLeaving(ctx context.Context, u *unit) error {
	bound := sync.OnceValues(func() ([]*watch.Object, error) {
		claims, err := b.claims.List(ctx, u.namespace)
		return slices.DeleteFunc(claims, func(claim *watch.Object) bool { return claim.Deleting || claim.Text("spec.volumeName") == "" }), err
	})
	if delete(u.Data, b.target); u.Data == nil {
		u.Data = map[string]string{}
	}
	for _, m := range u.members {
		r := m.resource
		hasData := r.Role == kinds.Claim || r.ClaimTemplates != "" || len(r.PodSpecs) > 0 && m.Mentions("claimName")
		if !workspace.Holds(m.Object, b.target) || !hasData && !r.RunOnce {
			continue
		}
		whole, err := r.Upstream.Load(ctx, m.Object)
		if err != nil {
			return err
		} else if r.RunOnce && translate.Finished(whole.Content) {
			continue
		} else if r.RunOnce {
			u.Running = []string{b.target}
		}
		if !hasData || u.Data[b.target] != "" {
			continue
		}
		claims, err := bound()
		if err != nil {
			return err
		}
		named := workspace.ClaimsNamed(r, whole.Content)
		if i := slices.IndexFunc(claims, func(claim *watch.Object) bool {
			return r.Role == kinds.Claim && claim.Name == m.Name || slices.Contains(named, claim.Name) || r.MakesClaim(whole.Content, claim.Name)
		}); i >= 0 {
			u.Data[b.target] = "the claim " + claims[i].Name
		}
	}
	return nil
}
