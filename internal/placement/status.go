package placement

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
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
	if before, after := workspace.LabelOf(c.Before), workspace.LabelOf(c.After); before.Placement+after.Placement != "" &&
		(before != after || markOf(c.Before, api.AnnotationRollout) != markOf(c.After, api.AnnotationRollout)) {
		r.trigger()
	}
}

// reconcile writes the statuses that have changed.
func (r *statuses) reconcile(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) (err error) {
	fleet := r.fleet.clusters()
	if r.fleet.Known() != nil || !fleet.Leads(r.target) {
		return nil
	}
	choices, rollouts := map[string][]marks.Placed{}, map[string][]api.UnitRollout{}
	note := func(resource string, objects []*watch.Object) {
		for _, o := range objects {
			label := workspace.LabelOf(o)
			if label.Placement == "" {
				continue
			}
			choices[label.Placement] = append(choices[label.Placement], label.Placed())
			if rollout := marks.ParseRollout(markOf(o, api.AnnotationRollout)); rollout.Unfinished() {
				rollouts[label.Placement] = append(rollouts[label.Placement], api.UnitRollout{
					Unit: path.Join(o.Namespace, resource, o.Name), Stage: rollout.Stage, Halted: rollout.Halted, Message: rollout.Explain(),
				})
			}
		}
	}
	note(kinds.Namespaces, r.namespaces.All())
	for _, resource := range r.resources.All() {
		note(resource.Name, resource.Upstream.All())
	}
	for _, o := range r.fleet.placements.All() {
		var p api.Placement
		if o.Into(&p) != nil {
			continue
		}
		status := statusOf(decision.NewPolicy(p.Spec), fleet, choices[o.Name])
		if status.Rollouts, status.Rollout = sumUp(rollouts[o.Name]); !reflect.DeepEqual(status, p.Status) {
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

// rolloutsListed is the number of units whose rollouts a Placement's status lists.
const rolloutsListed = 100

// sumUp puts the halted rollouts first, and words the very first.
func sumUp(all []api.UnitRollout) (listed []api.UnitRollout, line string) {
	if len(all) == 0 {
		return nil, ""
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(all, func(a, b api.UnitRollout) int {
		return cmp.Or(rank[a.Halted]-rank[b.Halted], cmp.Compare(a.Unit, b.Unit))
	})
	if line = all[0].Unit + " is " + all[0].Message; len(all) > 1 {
		line += fmt.Sprintf(" (and %d more)", len(all)-1)
	}
	return all[:min(len(all), rolloutsListed)], line
}
