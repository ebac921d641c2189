package workload

import (
	"fmt"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// dependencies holds a copy back until its namespace, and what it names, are in place, so that its Pods find them
// when they start. It does not wait for what upstream lacks: as in a plain cluster, the Pod does.
type dependencies struct {
	needs     *needs.Graph
	resources *workspace.Resources
	wanted    func() resources.Set
	target    string
}

func (d dependencies) await(o *object) error {
	return d.needs.Await(o.Ref, func(need workspace.Ref, outcome error) error {
		switch need.Resource {
		case kinds.Namespaces:
			return outcome
		case kinds.ServiceAccounts:
			return nil // Pods use upstream's, even where those sync too.
		}
		if o.resource.Governs {
			return nil // Nothing may keep a namespace's limits from holding.
		}
		if kinds.Governs(need.Resource) && !connect.Transient(outcome) {
			return nil // One that the cluster refuses would not exist in a plain one.
		}
		if err := d.check(need, outcome); err != nil {
			return fmt.Errorf("%s/%s: %w", need.Resource, need.Name, err)
		}
		return nil
	})
}

// check judges one dependency by the outcome of its own reconcile.
func (d dependencies) check(need workspace.Ref, outcome error) error {
	r := d.resources.Get(need.Resource)
	if wanted, _ := d.wanted().Get(need.Resource); !wanted.Synced && !kinds.AlwaysSynced(need.Resource) {
		return nil
	} else if r == nil {
		return d.resources.NotRunning(need.Resource)
	}
	original, copied := r.Upstream.Get(need.Namespace, need.Name), r.Cluster.Get(need.Namespace, need.Name)
	if need.Reserved() || workspace.IsMirror(original, d.target) {
		original = nil // It is the agent's own, or a StatefulSet's claim that is here already.
	}
	present := copied != nil && !copied.Deleting && (original == nil || workspace.Linked(original, copied))
	unheld := r.Role == kinds.Claim && original != nil && !workspace.Holds(original, d.target)
	switch {
	case unheld && outcome == nil && !original.Deleting:
		return queue.Problemf(api.ReasonWaiting, "its label %s places it elsewhere: give the claim and the workload one target", api.LabelTarget)
	case unheld:
		return outcome
	case present && !connect.Transient(outcome):
		return nil // If an edit of it was refused, that is its own trouble.
	case outcome == nil && original != nil && !original.Deleting && workspace.LabelOf(original) != placement.Label{Set: true}:
		return queue.ErrStale
	}
	return outcome
}
