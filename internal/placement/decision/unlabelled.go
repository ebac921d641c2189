package decision

import (
	"maps"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
)

// Unlabelled is what is known of a Namespace that has no label.
type Unlabelled struct {
	// Self is the name of this agent's cluster, and Spec that of its SyncTarget.
	Self string
	Spec api.Switches
	// Placement is the result of DefaultPlacement.
	Placement string
	// HadLabel says that this cluster's copy of the Namespace shows a label that placed it. Last is where, as far as that is known.
	HadLabel bool
	Last     marks.Placed
	// Holders are the clusters that hold or run the workloads and claims which went by the label. Empty says that there are none of those.
	Holders []string
	Empty   bool
	// SignsOfOthers says that another cluster may still run workloads there, whose finalizers were taken off.
	SignsOfOthers bool
}

// Claims reports whether this is the default cluster, and may give the Namespace its target label.
func (n Unlabelled) Claims() bool {
	ranElsewhere := slices.ContainsFunc(n.Last.Names(), func(name string) bool { return name != n.Self })
	return n.Spec.Default && n.Spec.TakesNew() && len(n.Holders) == 0 && !n.SignsOfOthers && !ranElsewhere
}

// TakesDefaultPlacement reports whether the Namespace is to be labelled for the default Placement. One that has been placed
// before is not, since the Placement could move it.
func (n Unlabelled) TakesDefaultPlacement() bool {
	return n.Placement != "" && len(n.Holders) == 0 && !n.SignsOfOthers && len(n.Last.Members) == 0
}

// DefaultPlacement names the Placement for Namespaces without a label. It returns nothing if there is none, or a default cluster.
func DefaultPlacement(policies map[string]*Policy, fleet Fleet) (found string) {
	if slices.ContainsFunc(fleet, func(c *Cluster) bool { return c.Default }) {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(policies)) {
		if p := policies[name]; p.Default && (found == "" || policies[found].FromHome && !p.FromHome) {
			found = name
		}
	}
	return found
}

// Stays returns where a Namespace that has lost its label stays, or no members if that is not for this cluster to say.
func (n Unlabelled) Stays() marks.Placed {
	unexpected := func(name string) bool { return !n.Last.Has(name) && !slices.Contains(n.Last.Lost, name) }
	switch {
	case !n.HadLabel:
		return marks.Placed{}
	case n.Empty && len(n.Last.Members) == 0:
		return marks.On(n.Self).Placed()
	case n.Empty && n.Last.Has(n.Self):
		return n.Last
	case !slices.Contains(n.Holders, n.Self):
		return marks.Placed{}
	case !slices.ContainsFunc(n.Holders, unexpected):
		return n.Last
	}
	return marks.Placed{}.Only(n.Holders)
}
