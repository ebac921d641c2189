package resources

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// optional are the uses for which an earlier register or chart gave no right. An upgrade must not need one, so the
// agent does without those that it may not make. So it does without any of Shown.
var optional = map[string]Resource{
	"replicationcontrollers":          {Synced: true},
	"resourcequotas":                  {Synced: true},
	"limitranges":                     {Synced: true},
	"endpoints":                       {Synced: true, Mirrored: true},
	"endpointslices.discovery.k8s.io": {Synced: true},
	"controllerrevisions.apps":        {Mirrored: true},
	kinds.ResourceClaimTemplates:      {Synced: true},
	"podtemplates":                    {Served: true},
}

// whereServed are the defaults that an older cluster lacks. There they are as good as not named.
var whereServed = []string{kinds.ResourceClaimTemplates}

func (r Resource) essential() Resource {
	spared := optional[r.Name]
	r.Synced, r.Mirrored, r.Served, r.Shown = r.Synced && !spared.Synced, r.Mirrored && !spared.Mirrored, r.Served && !spared.Served, false
	return r
}

// Optional reports whether the agent can do without some use of the resource.
func (r Resource) Optional() bool {
	rest := r.essential()
	return r.Err == nil && (r.Synced != rest.Synced || r.Mirrored != rest.Mirrored || r.Served != rest.Served || r.Shown)
}

// Without returns the Set without the optional uses of some resources.
func (s Set) Without(spare func(Resource) bool) Set {
	rest := Set{Synced: slices.Clone(s.Synced), Mirrored: slices.Clone(s.Mirrored), Shown: slices.Clone(s.Shown), Served: slices.Clone(s.Served)}
	for _, r := range s.All {
		if r.Optional() && spare(r) {
			r = r.essential()
			for list, kept := range map[*[]schema.GroupResource]bool{&rest.Synced: r.Synced, &rest.Mirrored: r.Mirrored, &rest.Shown: r.Shown, &rest.Served: r.Served} {
				*list = slices.DeleteFunc(*list, func(name schema.GroupResource) bool { return !kept && name == r.GroupResource() })
			}
		}
		if r.Synced || r.Mirrored || r.Shown || r.Served {
			rest.All = append(rest.All, r)
		}
	}
	return rest
}
