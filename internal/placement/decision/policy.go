package decision

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

// Policy is a Placement's spec, ready to be asked.
type Policy struct {
	api.PlacementSpec
	// FromHome says that the Placement is onboard's copy of one in a home.
	FromHome bool
	// selectors are those of the groups of clusters, and stages those of the stages.
	selectors, stages []labels.Selector
}

// NewPolicy takes a selector that the schema could not tell to be malformed for one that matches nothing.
func NewPolicy(spec api.PlacementSpec) *Policy {
	p := &Policy{PlacementSpec: spec}
	if p.Mode = cmp.Or(p.Mode, api.ModeOne); len(p.Clusters) == 0 {
		p.Clusters = []api.ClusterGroup{{}}
	}
	for _, group := range p.Clusters {
		p.selectors = append(p.selectors, selectorOf(group.Selector))
	}
	for _, stage := range p.Rollout.Stages {
		p.stages = append(p.stages, selectorOf(stage.Selector))
	}
	return p
}

func selectorOf(s metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(&s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// Selects reports whether a cluster's labels match.
func (p *Policy) Selects(c *Cluster) bool { return p.rank(c) >= 0 }

// Staged reports whether there is a Placement, and it has stages.
func (p *Policy) Staged() bool { return p != nil && len(p.stages) > 0 }

// Stage returns that of a cluster, which may be nil. The first is 1.
func (p *Policy) Stage(c *Cluster) int {
	if i := slices.IndexFunc(p.stages, func(s labels.Selector) bool { return c != nil && s.Matches(labels.Set(c.Labels)) }); i >= 0 {
		return i + 1
	}
	return len(p.stages) + 1
}

// allowsOverlap reports whether there is a Placement, and it lets some clusters run a workload beside each other for a while.
func (p *Policy) allowsOverlap(f Fleet, clusters ...string) bool {
	return p != nil && !p.Fence && p.Overlap != api.OverlapNever && f.understands(api.ProtocolRollouts, clusters)
}

// rank returns the place of the first selector that a cluster matches, or -1.
func (p *Policy) rank(c *Cluster) int {
	return slices.IndexFunc(p.selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(c.Labels)) })
}

// PassedOver says why a cluster does not qualify for a new choice, or nothing.
func (p *Policy) PassedOver(c *Cluster, resources []string) string {
	switch {
	case p.rank(c) < 0:
		return "does not match"
	case c.Alive && !c.TakesPart:
		return "has an agent that serves only some namespaces"
	case c.Alive && c.Protocol < api.ProtocolRollouts && (p.Staged() || len(p.Overrides) > 0):
		return "has an agent of an earlier release, which knows no stages and overrides"
	}
	return c.Refusal(resources)
}

// Candidates returns the clusters that qualify, the best first. Clusters of one rank are ordered by a hash of their name and the
// unit's key, so units spread evenly, and a cluster that comes or goes does not change the order of the others.
func (p *Policy) Candidates(u Unit, f Fleet) Fleet {
	qualified := slices.DeleteFunc(slices.Clone(f), func(c *Cluster) bool { return p.PassedOver(c, u.Resources) != "" })
	ranks, ties := make(map[*Cluster]int, len(qualified)), make(map[*Cluster]string, len(qualified))
	for _, c := range qualified {
		ranks[c], ties[c] = p.rank(c), origin.Digest(u.Key, c.Name)
	}
	slices.SortFunc(qualified, func(a, b *Cluster) int { return cmp.Or(cmp.Compare(ranks[a], ranks[b]), cmp.Compare(ties[a], ties[b])) })
	return qualified
}

// ousts reports whether a chosen cluster may have to leave a unit: it drains, no longer matches, or is one too many.
func (p *Policy) ousts(c *Cluster, u Unit) bool {
	return c.Draining || p.rank(c) < 0 || (p.Mode == api.ModeOne || u.RunOnce) && u.InSeveral()
}

// Explain words why each cluster that does not qualify was passed over.
func (p *Policy) Explain(f Fleet, resources []string) string {
	var causes []string
	for _, c := range f {
		if cause := p.PassedOver(c, resources); cause != "" {
			causes = append(causes, c.Name+" "+cause)
		}
	}
	return strings.Join(causes, "; ")
}

// fenceMargin is how long before a failover a fenced workload is told to stop. It covers the usual grace of its Pods.
const fenceMargin = 45 * time.Second

// FenceAfter returns how long a cluster may run what would fail over without being heard, or zero for no limit.
func (p *Policy) FenceAfter() time.Duration {
	if p == nil || !p.Fence {
		return 0
	}
	return max(p.FailoverAfter.Duration-fenceMargin, 0)
}
