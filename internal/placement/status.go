package placement

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/report"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// statusTime lets choices that are made together be reported together.
const statusTime = 500 * time.Millisecond

// statuses writes the status of all Placements, while this agent speaks for the others. Its queue has one key.
type statuses struct {
	*queue.Queue[struct{}, struct{}]
	fleet      *Fleet
	resources  *workspace.Resources
	namespaces watch.Store
	target     string
}

func newStatuses(views *workspace.Views, reporter *report.Reporter, fleet *Fleet) *statuses {
	r := &statuses{fleet: fleet, resources: views.Resources, namespaces: views.Upstream.Namespaces.Store, target: views.Target.Name}
	r.Queue = report.ChoreQueue(reporter, 1, r.reconcile)
	return r
}

// trigger has the statuses computed again soon, if there is any Placement.
func (r *statuses) trigger() {
	if r.fleet.hasPlacements() {
		r.AddAfter(struct{}{}, statusTime)
	}
}

// unitChanged is told of each change to a Namespace or an original.
func (r *statuses) unitChanged(c watch.Change) {
	if before, after := workspace.LabelOf(c.Before), workspace.LabelOf(c.After); before != after && before.Placement+after.Placement != "" {
		r.trigger()
	}
}

// reconcile writes the statuses that have changed.
func (r *statuses) reconcile(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) (err error) {
	fleet := r.fleet.clusters()
	if r.fleet.Known() != nil || !fleet.Leads(r.target) {
		return nil
	}
	objects, choices := r.namespaces.All(), map[string][]marks.Placed{}
	for _, resource := range r.resources.All() {
		objects = append(objects, resource.Upstream.All()...)
	}
	for _, o := range objects {
		if label := workspace.LabelOf(o); label.Placement != "" {
			choices[label.Placement] = append(choices[label.Placement], label.Placed())
		}
	}
	for _, o := range r.fleet.placements.All() {
		var p api.Placement
		if o.Into(&p) != nil {
			continue
		}
		if status := statusOf(decision.NewPolicy(p.Spec), fleet, choices[o.Name]); !reflect.DeepEqual(status, p.Status) {
			_, failure := r.fleet.placements.SetStatus(ctx, o, status, apply.StatusOptions{Subresource: true})
			err = errors.Join(err, failure)
		}
	}
	return err
}

func statusOf(policy *decision.Policy, fleet decision.Fleet, choices []marks.Placed) (status api.PlacementStatus) {
	counts := map[string]int{}
	for _, placed := range choices {
		for _, m := range placed.Members {
			counts[m.Name]++
		}
		if len(placed.Members) == 0 {
			status.Waiting++
		}
	}
	var runs []string
	for _, c := range fleet {
		status.Clusters = append(status.Clusters, api.PlacementCluster{Name: c.Name, Placed: counts[c.Name], PassedOver: policy.PassedOver(c, nil)})
		if counts[c.Name] > 0 {
			runs = append(runs, fmt.Sprintf("%s (%d)", c.Name, counts[c.Name]))
		}
	}
	status.Runs, status.PassedOver = strings.Join(runs, ", "), policy.Explain(fleet, nil)
	return status
}
