package placement

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// observeData finds what a move or a failover would leave behind or cut short, if either is possible.
func (c *controller) observeData(ctx context.Context, u *unit) error {
	f := &u.facts
	f.Unit.Data = map[string]string{}
	if f.Policy != nil && (f.Policy.FailoverAfter.Duration > 0 || f.Unit.InSeveral()) {
		if err := c.observePossibleData(ctx, u); err != nil {
			return err
		}
	}
	f.Unit.MayHaveData = f.Unit.Data[f.Self.Name] != ""
	if !f.MayLeave() {
		return nil
	}
	var err error
	if f.Unit.Data[f.Self.Name], err = c.boundClaim(ctx, u); err != nil {
		return err
	}
	if f.Unit.Anchor == f.Self.Name && f.Unit.Data[f.Self.Name] == "" && c.takesItsClaimsAlong(u) {
		f.Unit.Anchor = "" // Its claims have no volume yet, so they hold no data, and can be made anew elsewhere.
	}
	f.Unit.Running, err = c.unfinished(ctx, u)
	return err
}

// takesItsClaimsAlong reports whether the claims that a unit names would follow it: none has a label of its own, and no other workload names one.
func (c *controller) takesItsClaimsAlong(u *unit) bool {
	resources := c.views.Resources
	claims := resources.Get(kinds.Claims)
	isOther := func(o *watch.Object) bool { return o.UID != u.object.UID }
	return claims != nil && workspace.RetainedIn(u.object) == "" && u.claims != nil && !slices.ContainsFunc(u.claims, func(name string) bool {
		claim := claims.Upstream.Get(u.namespace, name)
		return workspace.LabelOf(claim).Set || workspace.RetainedIn(claim) != "" || resources.ClaimNamedBy(u.namespace, name, isOther)
	})
}

// observePossibleData goes by upstream alone, as an agent must for a lost cluster. Any claim counts, since it may have been bound
// without upstream hearing of it.
func (c *controller) observePossibleData(ctx context.Context, u *unit) error {
	note := func(o *watch.Object, what string) {
		for _, holder := range api.Holders(o.Finalizers) {
			u.facts.Unit.Data[holder] = what
		}
	}
	if r := c.views.Resources.Get(kinds.Claims); r != nil {
		if err := workspace.Listed(r.Upstream, u.namespace); err != nil {
			return err
		}
		for _, claim := range r.Upstream.In(u.namespace) {
			if u.facts.Unit.Namespace || slices.Contains(u.claims, claim.Name) || claim.UID == u.object.UID {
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
			return err
		} else if makesClaims(m.resource, whole.Content) {
			note(m.Object, "the claims of "+m.Name)
		}
	}
	return nil
}

// boundClaim asks this cluster for a claim of the unit's that has a volume, and names it.
func (c *controller) boundClaim(ctx context.Context, u *unit) (string, error) {
	bound := sync.OnceValues(func() ([]*watch.Object, error) {
		claims, err := c.views.Cluster.Claims.List(ctx, u.namespace)
		return slices.DeleteFunc(claims, func(claim *watch.Object) bool { return claim.Deleting || claim.Text("spec.volumeName") == "" }), err
	})
	for _, m := range u.members {
		r := m.resource
		mayHaveData := r.Role == kinds.Claim || r.ClaimTemplates != "" || len(r.PodSpecs) > 0 && m.Mentions("claimName")
		if !mayHaveData || !workspace.Holds(m.Object, u.facts.Self.Name) {
			continue
		}
		whole, err := r.Upstream.Load(ctx, m.Object)
		if err != nil {
			return "", err
		} else if r.RunOnce && translate.Finished(whole.Content) {
			continue
		}
		claims, err := bound()
		if err != nil {
			return "", err
		}
		named := claimsNamed(r, whole.Content)
		for _, claim := range claims {
			if r.Role == kinds.Claim && claim.Name == m.Name || slices.Contains(named, claim.Name) || r.MakesClaim(whole.Content, claim.Name) {
				return "the claim " + claim.Name, nil
			}
		}
	}
	return "", nil
}

// unfinished names a Pod or Job that runs in this cluster: a member, or a Job that a member's copy has started, as a CronJob does.
func (c *controller) unfinished(ctx context.Context, u *unit) (string, error) {
	for _, m := range u.members {
		if !workspace.Holds(m.Object, u.facts.Self.Name) {
			continue
		}
		copied := m.runningCopy()
		if job := c.unfinishedChild(m, copied); job != "" {
			return "the Job " + job + " of " + m.resource.Name + "/" + m.Name, nil
		} else if !m.resource.RunOnce {
			continue
		}
		whole, err := m.resource.Upstream.Load(ctx, m.Object)
		if err != nil {
			return "", err
		} else if isUnfinished(whole.Content, copied) {
			return m.resource.Name + "/" + m.Name, nil
		}
	}
	return "", nil
}

// unfinishedChild goes by the cluster's Jobs where those are watched, and otherwise by the list of active Jobs in the copy's status.
func (c *controller) unfinishedChild(m member, copied *watch.Object) string {
	if copied == nil || m.resource.RunOnce || len(m.resource.PodSpecs) == 0 {
		return ""
	}
	var names []string
	if jobs := c.views.Resources.Get("jobs.batch"); jobs != nil {
		for _, job := range jobs.Cluster.In(m.Namespace) {
			if owner := job.Controller(); owner != nil && owner.UID == copied.UID && !job.Deleting && !translate.Finished(job.Decode()) {
				names = append(names, job.Name)
			}
		}
	}
	return cmp.Or(append(sortedSet(names), copied.Text(`status.active.#(kind=="Job").name`))...)
}

// isUnfinished reports whether a Pod or Job has started and has no outcome yet.
func isUnfinished(original *unstructured.Unstructured, runningCopy *watch.Object) bool {
	return (runningCopy != nil || translate.Started(original)) && !translate.Finished(original)
}

// claimsNamed returns the claims in an original's PodSpecs.
func claimsNamed(r *workspace.Resource, original *unstructured.Unstructured) (names []string) {
	for _, ref := range translate.References(r.Kind, original) {
		if ref.Resource == kinds.Claims {
			names = append(names, ref.Name)
		}
	}
	return names
}

// makesClaims reports whether an original has templates for claims.
func makesClaims(r *workspace.Resource, original *unstructured.Unstructured) bool {
	return r.ClaimTemplates != "" && r.ClaimTemplates.Get(original.Object) != nil
}

// isSingle reports whether an original goes to only one cluster of several, because it runs once or has data.
func isSingle(r *workspace.Resource, original *unstructured.Unstructured) bool {
	return r.RunOnce || r.Single || r.Role == kinds.Claim || makesClaims(r, original) || claimsNamed(r, original) != nil
}

// anchorOf returns the cluster that has an original's data, or that of one of the claims which it names, or nothing.
func anchorOf(resources *workspace.Resources, original *watch.Object, claims []string) string {
	if retained := workspace.RetainedIn(original); retained != "" {
		return retained
	}
	r := resources.Get(kinds.Claims)
	if r == nil {
		return ""
	}
	for _, name := range claims {
		if claim := r.Upstream.Get(original.Namespace, name); claim != nil {
			if cluster := cmp.Or(append(api.Holders(claim.Finalizers), workspace.RetainedIn(claim))...); cluster != "" {
				return cluster
			}
		}
	}
	return ""
}
