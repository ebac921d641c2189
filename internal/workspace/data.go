package workspace

import (
	"slices"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// ClaimNamedBy reports whether an original that passes the test names the claim.
func (s *Resources) ClaimNamedBy(namespace, claim string, test func(*watch.Object) bool) bool {
	return slices.ContainsFunc(s.All(), func(r *Resource) bool {
		return len(r.PodSpecs) > 0 && slices.ContainsFunc(r.Upstream.In(namespace), func(o *watch.Object) bool {
			return slices.Contains(ClaimsOf(o), claim) && test(o)
		})
	})
}
