package workspace

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// ClaimsNamed returns the claims in an original's PodSpecs.
func ClaimsNamed(r *Resource, original *unstructured.Unstructured) (names []string) {
	for _, ref := range translate.References(r.Kind, original) {
		if ref.Resource == kinds.Claims {
			names = append(names, ref.Name)
		}
	}
	return names
}

// MakesClaims reports whether an original has templates for some.
func MakesClaims(r *Resource, original *unstructured.Unstructured) bool {
	return r.ClaimTemplates != "" && r.ClaimTemplates.Get(original.Object) != nil
}

// IsSingle reports whether an original goes to only one cluster of several, even if it names no claim.
func IsSingle(r *Resource, original *unstructured.Unstructured) bool {
	return r.RunOnce || r.Single || r.Role == kinds.Claim || MakesClaims(r, original)
}

// ClaimNamedBy reports whether an original that passes the test names the claim.
func (s *Resources) ClaimNamedBy(namespace, claim string, test func(*watch.Object) bool) bool {
	return slices.ContainsFunc(s.All(), func(r *Resource) bool {
		return len(r.PodSpecs) > 0 && slices.ContainsFunc(r.Upstream.In(namespace), func(o *watch.Object) bool {
			return slices.Contains(ClaimsOf(o), claim) && test(o)
		})
	})
}

// Anchor returns the cluster that has an original's data, or that of one of the claims which it names, or nothing.
func (s *Resources) Anchor(namespace string, original *watch.Object, claims []string) string {
	if retained := RetainedIn(original); retained != "" {
		return retained
	}
	for _, name := range claims {
		if r := s.Get(kinds.Claims); r != nil && r.Upstream.Get(namespace, name) != nil {
			claim := r.Upstream.Get(namespace, name)
			if holders := api.Holders(claim.Finalizers); len(holders) > 0 {
				return holders[0]
			} else if retained := RetainedIn(claim); retained != "" {
				return retained
			}
		}
	}
	return ""
}
