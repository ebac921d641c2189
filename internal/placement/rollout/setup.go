// Package rollout lets a unit's edits reach its clusters in stages. Package stages holds the rules.
//
// The controller here works out each unit's revision, reports on this cluster's health with it, and keeps the unit's record if this
// agent leads. Syncing asks the gate whether an object may change.
package rollout

import (
	"context"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/report/board"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// gatherTime makes one look at a unit of the changes that come together.
const gatherTime = 50 * time.Millisecond

// Copies is what rollouts need of syncing.
type Copies interface {
	StageWith(workspace.Stager)
	Wake(workspace.Ref)
	// Outcome returns how an object's last reconcile has ended. If another is due, the last must have begun after the given time.
	Outcome(ref workspace.Ref, since time.Time) error
}

// Setup starts the rollouts of one workspace.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, placer *placement.Placer, copies Copies, apis workspace.Installer) {
	c := &controller{
		views: views, placer: placer, copies: copies, remarks: reporter.Remarks, board: board.New(ctx, views, reporter, apis, api.LabelStageReporter),
		gate: &gate{views: views, placer: placer, wake: copies.Wake, units: map[workspace.Ref]*passage{}},
	}
	c.queue = report.ObjectQueue(reporter, "rollout", views.Options.Workers/4, c.reconcile)
	c.gate.decide = c.queue.Add
	copies.StageWith(c.gate.standing)

	views.Resources.Upstream.Add(ctx, c.objectChanged)
	views.Resources.Cluster.Add(ctx, c.objectChanged)
	views.Upstream.Namespaces.OnChange(ctx, func(change watch.Change) { c.add(workspace.NamespaceRef(change.Latest().Name), change.After) })
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](c.addAll))
	placer.OnChange(ctx, c.addAll)
	c.board.Changes.Add(ctx, func(unit workspace.Ref) { c.queue.AddAfter(unit, gatherTime) })
	c.board.Own.OnChange(ctx, func(change watch.Change) { c.queue.Add(board.SubjectOf(change.Latest())) })
}

// add queues a Namespace or an original, which may be nil, if it has anything to do with stages.
func (c *controller) add(ref workspace.Ref, o *watch.Object) {
	_, recorded := o.Mark(api.AnnotationRollout)
	if recorded || c.gate.has(ref) || workspace.LabelOf(o).Placement != "" && c.placer.HasStages() {
		c.queue.AddAfter(ref, gatherTime)
	}
}

// objectChanged is told of each change on either side.
func (c *controller) objectChanged(change workspace.ResourceChange) {
	r, name := change.Resource, change.Latest().Name
	if r.RunOnce && !c.gate.has(change.Ref()) || r.Role != kinds.Workload && r.Name != kinds.ConfigMaps || workspace.MirrorOf(change.Latest()) != nil {
		return
	}
	c.add(change.Ref(), r.Upstream.Get(change.Namespace, name))
	c.add(workspace.NamespaceRef(change.Namespace), c.views.Upstream.Namespaces.Get("", change.Namespace))
	if r.Name == kinds.ConfigMaps && c.placer.HasStages() {
		for _, unit := range c.gate.unitsWith(change.Ref()) {
			c.queue.AddAfter(unit, gatherTime)
		}
	}
}

func (c *controller) addAll() {
	for _, o := range c.views.Upstream.Namespaces.All() {
		c.add(workspace.NamespaceRef(o.Name), o)
	}
	for _, r := range c.views.Resources.All() {
		for _, o := range r.Upstream.All() {
			c.add(workspace.Ref{Resource: r.Name, Namespace: o.Namespace, Name: o.Name}, o)
		}
	}
}
