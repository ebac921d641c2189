package target

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
)

// gatherTime lets changes that come together be reported together.
const gatherTime = 500 * time.Millisecond

// Reporter writes the SyncTarget's status when it changes, and as a heartbeat. Its queue has one key.
type Reporter struct {
	*queue.Queue[struct{}, struct{}]
	target  *controller.Target
	observe func() Facts
	notices *notice.Board
	end     func(error)
	// written is nil until the first write.
	written *api.SyncTargetStatus
}

// NewReporter returns one that asks observe for the facts.
func NewReporter(w *controller.Workspace, observe func() Facts) *Reporter {
	r := &Reporter{target: w.Target, observe: observe, notices: w.Notices, end: w.End}
	r.Queue = controller.ChoreQueue(w, 1, r.Reconcile)
	return r
}

// Trigger has it look again soon.
func (r *Reporter) Trigger() { r.AddAfter(struct{}{}, gatherTime) }

// Reconcile writes the status if that is due.
func (r *Reporter) Reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	facts, before := r.observe(), r.written
	if before == nil {
		before = &r.target.Get().Status
	}
	status := Status(facts, *before)
	if facts.Spec.Draining && (facts.Left > 0 || facts.Unreadable != nil) {
		turn.After(gatherTime)
	}
	const interval = api.HeartbeatInterval - gatherTime
	if rest := interval - time.Since(before.LastHeartbeatTime.Time); r.written != nil && rest > 0 && equality.Semantic.DeepEqual(status, *before) {
		turn.After(rest)
		return nil
	}
	status.LastHeartbeatTime = metav1.Now()
	ctx, cancel := context.WithTimeout(ctx, api.HeartbeatInterval)
	defer cancel()
	if _, err := r.target.Client.SetStatus(ctx, r.target.Get().Cached, status, apply.StatusOptions{Subresource: true}); controller.Denied(err) || apierrors.IsInvalid(err) {
		r.end(err)
		return nil
	} else if err != nil {
		return err
	}
	if r.written = &status; facts.Unreadable == nil && facts.Brake == nil {
		r.notices.Clear()
	}
	turn.After(interval)
	return nil
}
