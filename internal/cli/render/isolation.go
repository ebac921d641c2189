package render

import (
	"github.com/kcp-syncer/syncer/internal/isolation/ingress"
	"github.com/kcp-syncer/syncer/internal/isolation/pods"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// checkIsolation applies those of the operator's rules that need no cluster. Of an Ingress and its ExternalName, it
// refuses the Ingress.
func (r *renderer) checkIsolation(result *Result) error {
	original := result.Original
	if result.resource.name != ingress.Resource {
		return pods.PolicyOf(r.Translator).Check(result.resource.Kind, original)
	}
	if err := ingress.Allowed(r.Isolation.Hosts).Check(ingress.Hosts(original)); err != nil {
		return err
	}
	for _, name := range ingress.Backends(original) {
		if service := r.input[key{kinds.Services, original.GetNamespace(), name}]; service != nil && ingress.ExternalName(service.Original) != "" {
			return ingress.ErrExternalName(original.GetName(), name)
		}
	}
	return nil
}
