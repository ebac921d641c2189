package status

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// Placement is what one makes of each cluster.
type Placement struct {
	Name     string             `json:"name"`
	Mode     string             `json:"mode"`
	Clusters []PlacementCluster `json:"clusters"`
}

// PlacementCluster says what runs in a cluster by a Placement, and why that gets nothing new.
type PlacementCluster struct {
	Name       string   `json:"name"`
	Namespaces []string `json:"namespaces"`
	Objects    int      `json:"objects"`
	PassedOver string   `json:"passedOver,omitempty"`
}

func (s *snapshot) fleet(now time.Time) (fleet decision.Fleet) {
	for _, target := range s.targets {
		fleet = append(fleet, decision.ClusterOf(target.Member(), !target.Status.Alive(now)))
	}
	slices.SortFunc(fleet, func(a, b *decision.Cluster) int { return cmp.Compare(a.Name, b.Name) })
	return fleet
}

// judgePlacements does not go by their status, which needs a living agent.
func (s *snapshot) judgePlacements(now time.Time) []Placement {
	all, fleet := []Placement{}, s.fleet(now)
	for _, p := range s.placements {
		policy := decision.NewPolicy(p.Spec)
		judged := Placement{Name: p.Name, Mode: policy.Mode, Clusters: []PlacementCluster{}}
		for _, c := range fleet {
			cluster := PlacementCluster{Name: c.Name, Namespaces: []string{}, PassedOver: policy.PassedOver(c, nil)}
			for _, w := range s.workloads {
				if w.placement == p.Name && slices.Contains(w.holders, c.Name) {
					cluster.Objects, cluster.Namespaces = cluster.Objects+1, append(cluster.Namespaces, w.Namespace)
				}
			}
			cluster.Namespaces = slices.Compact(cluster.Namespaces)
			judged.Clusters = append(judged.Clusters, cluster)
		}
		all = append(all, judged)
	}
	return all
}

func (s *snapshot) pinned() []Problem {
	all := []Problem{}
	for _, target := range s.targets {
		for _, pin := range cmp.Or(target.Status.Placement, &api.TargetPlacement{}).Pinned {
			if s.namespace == "" || s.namespace == pin.Namespace || pin.Resource == kinds.Namespaces && s.namespace == pin.Name {
				all = append(all, Problem{Object: Object{pin.Resource, pin.Namespace, pin.Name, target.Name}, Reason: pin.Reason, Message: pin.Message})
			}
		}
	}
	return all
}

func (s *snapshot) waiting(now time.Time) []Problem {
	all, fleet := []Problem{}, s.fleet(now)
	for _, w := range s.workloads {
		if w.placement == "" || len(w.chosen)+len(w.holders) > 0 || s.blind {
			continue
		}
		cause := "there is no Placement " + w.placement
		if i := slices.IndexFunc(s.placements, func(p api.Placement) bool { return p.Name == w.placement }); i >= 0 {
			policy, unit := decision.NewPolicy(s.placements[i].Spec), decision.Unit{Resources: []string{w.Resource}}
			if cause = "no cluster qualifies: " + policy.Explain(fleet, unit.Resources); len(policy.Candidates(unit, fleet)) > 0 {
				cause = "no cluster that qualifies has taken it, as for the lack of room: its Events say why"
			}
		}
		all = append(all, Problem{Object: w.Object, Reason: api.ReasonNotPlaced, Message: cause})
	}
	return all
}

// noteRollout goes by the unit's own record, which a team can read without the Placements.
func (s *snapshot) noteRollout(resource string, unit metav1.Object) {
	rollout := placement.ParseRollout(unit.GetAnnotations()[api.AnnotationRollout])
	if !rollout.Unfinished() || placement.LabelIn(unit).Placement == "" {
		return
	}
	p := Problem{Object: Object{Resource: resource, Namespace: unit.GetNamespace(), Name: unit.GetName()}, Reason: "InProgress", Message: "it is " + rollout.Explain()}
	if rollout.Halted {
		p.Reason = "Halted"
	}
	s.rollouts = append(s.rollouts, p)
}
