// Package report tells users what the agent is doing in one workspace. It puts a Warning on each object that is not in sync,
// relays the cluster's Events, and keeps the SyncTarget's status, to which each feature adds its part. Features make their
// queues here, so that no failure of a reconcile goes unreported.
package report

import (
	"context"
	"slices"

	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Reporter is how the features of one workspace tell users what is going on.
type Reporter struct {
	Failures *Failures
	Remarks  *Remarks
	Warnings *Warnings
	Status   *Status
	Metrics  *metrics.Metrics
	// Notices is the log, for faults that concern no one object.
	Notices *notice.Board

	rights missingRights
	// working are the queues that come to rest, and periodic those that never do.
	working, periodic queue.Group
	health            *workspace.Health
}

// TargetWriter calls write with a state of the SyncTarget over which a status may be written.
type TargetWriter func(ctx context.Context, write func(*workspace.SyncTarget) error) error

// Setup returns the Reporter of a workspace. Nothing is reported, and no queue works, until Run.
func Setup(ctx context.Context, views *workspace.Views, m *metrics.Metrics, notices *notice.Board, writeTarget TargetWriter) *Reporter {
	r := &Reporter{
		Failures: &Failures{log: klog.FromContext(ctx), metrics: m}, Remarks: &Remarks{byRef: map[workspace.Ref][]remark{}},
		Metrics: m, Notices: notices, health: views.Health,
	}
	r.Status = newStatus(views, r, writeTarget)
	r.Warnings = newWarnings(views, r)
	r.Warnings.Cover("Namespace", views.Upstream.Namespaces)
	r.Warnings.Cover("CustomResourceDefinition", views.Upstream.CRDs)

	r.Failures.Changes.Add(ctx, r.Warnings.Add, watch.Call[workspace.Ref](r.Status.Changed))
	r.Remarks.Changes.Add(ctx, r.Warnings.Add)
	views.Health.OnChange(ctx, watch.Call[error](r.Status.Changed))
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](r.Status.Changed))
	views.Target.Client.OnChange(ctx, r.Status.targetChanged)
	return r
}

// Run works off the queues of all features, and returns when the context has ended and they have stopped.
func (r *Reporter) Run(ctx context.Context) {
	r.health.OnChange(ctx, func(err error) {
		if err == nil { // A reconcile may have been waiting for this cache.
			r.working.Resume()
		}
	})
	r.Status.Changed()
	slices.Concat(r.working, r.periodic).Run(ctx)
}

// Load says how much work the features have left to do.
func (r *Reporter) Load() queue.Load { return r.working.Load() }
