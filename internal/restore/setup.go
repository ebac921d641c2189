package restore

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Copies is what the recovery from a restore needs of syncing.
type Copies interface {
	AddGuard(workspace.Guard)
	WakeAll()
	Orphans() map[workspace.Ref]time.Time
	RemoveNow(workspace.Ref)
}

// Fleet is what it needs to know of the workspace's other clusters.
type Fleet interface {
	// Known returns nil once Members can be asked.
	Known() error
	Members() []api.Member
	// LastRestore is api.LastRestore of those.
	LastRestore() time.Time
	// OnEvent calls a function after each change to a cluster, a heartbeat included.
	OnEvent(context.Context, func())
	// AddCheck takes a function that says why no workload could start now, so that none is moved here.
	AddCheck(func(namespace string) error)
}

// Watch tells the Ledger of each change upstream. It comes before the Setup of any other feature, so that the Ledger hears of an
// order before the controller that carries it out.
func Watch(ctx context.Context, views *workspace.Views, reporter *report.Reporter, ledger *Ledger) *Edits {
	edits := &Edits{ledger: ledger, target: views.Target}
	edits.Queue = report.ChoreQueue(reporter, 1, func(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error { return ledger.CatchUp(ctx) })
	views.Resources.Upstream.Add(ctx, edits.originalChanged)
	views.Upstream.Namespaces.OnChange(ctx, func(c watch.Change) {
		if !onlyRollsOut(c) {
			ledger.Changed()
		}
	})
	views.Upstream.Accounts.OnChange(ctx, watch.Call[watch.Change](ledger.Changed))
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](ledger.Changed))
	return edits
}

// Setup holds copies back after a restore, and clears up when the pause has ended.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, edits *Edits, copies Copies, fleet Fleet) {
	guard := &Guard{Fleet: fleet, Target: views.Target.Name, Wake: copies.WakeAll}
	copies.AddGuard(edits.Admit)
	copies.AddGuard(guard.Admit)
	fleet.AddCheck(guard.check)

	c := &Controller{ledger: edits.ledger, views: views, copies: copies}
	looks := report.ChoreQueue(reporter, 1, c.Reconcile)
	views.Target.Client.OnChange(ctx, func(watch.Change) {
		looks.Add(struct{}{})
		if t := views.Target.Get(); t.RestorePending() != meta.IsStatusConditionTrue(t.Status.Conditions, api.ConditionRestored) {
			reporter.Status.Changed()
		}
	})
	fleet.OnEvent(ctx, guard.FleetChanged)
	// When any agent finds a restore, the others start nothing until they have had a heartbeat from this one.
	var answered atomic.Int64
	fleet.OnEvent(ctx, func() {
		found := fleet.LastRestore().Unix()
		if before := answered.Swap(found); before != found {
			reporter.Status.Changed()
		}
	})
	reporter.Status.AddPart(func(d *report.Draft) {
		d.HeartbeatAfter = fleet.LastRestore()
		if d.Target.RestorePending() {
			d.AddCondition(restored(d.Target))
		}
	})
}

func restored(t *api.SyncTarget) metav1.Condition {
	restored := metav1.Condition{
		Type: api.ConditionRestored, Status: metav1.ConditionTrue, Reason: "Resuming",
		Message: "kcp was restored from a backup. The agent is stopping what kcp places elsewhere, and the other clusters start nothing until it has.",
	}
	if t.Spec.Paused {
		restored.Reason, restored.Message = "Paused", fmt.Sprintf("kcp was restored from a backup: %s. The agent has paused. syncer status lists what it would change. "+
			`To go on, run: kubectl patch synctarget %s --type merge -p '{"spec": {"paused": false}}'`, t.Annotations[api.AnnotationRestorePending], t.Name)
	}
	return restored
}
