package report

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Stopped says on this cluster's SyncTarget that no agent runs, unless another replica has succeeded this one. It
// asks that between its read and its write, so a successor's report either comes later or makes the write a conflict.
func Stopped(ctx context.Context, t *workspace.Target, succeeded func(context.Context) (bool, error)) error {
	return amend(ctx, t, succeeded, stopped)
}

// Denied says on this cluster's SyncTarget that the agent cannot start in the workspace, for lack of a right.
func Denied(ctx context.Context, t *workspace.Target, denial error) error {
	alone := func(context.Context) (bool, error) { return false, nil }
	return amend(ctx, t, alone, func(status api.SyncTargetStatus) api.SyncTargetStatus {
		missing, _ := permitted(t.Name, []error{denial})
		status.Conditions = slices.Clone(status.Conditions)
		meta.SetStatusCondition(&status.Conditions, Readiness(denial))
		meta.SetStatusCondition(&status.Conditions, missing)
		return status
	})
}

// amend changes the status that the last agent has left, without a new heartbeat.
func amend(ctx context.Context, t *workspace.Target, succeeded func(context.Context) (bool, error), change func(api.SyncTargetStatus) api.SyncTargetStatus) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		o, err := t.Client.Fetch(ctx, "", t.Name)
		if o == nil || err != nil {
			return err
		}
		var target api.SyncTarget
		if err := o.Into(&target); err != nil || target.Status.ClusterID != t.ClusterID {
			return err
		}
		if taken, err := succeeded(ctx); taken || err != nil {
			return err
		}
		_, err = t.Client.SetStatus(ctx, o, change(target.Status), apply.StatusOptions{Subresource: true, Shared: true})
		return err
	})
}

// stopped keeps the rest of the last report, and its heartbeat.
func stopped(status api.SyncTargetStatus) api.SyncTargetStatus {
	status.Conditions = slices.Clone(status.Conditions)
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: api.ConditionReady, Status: metav1.ConditionFalse, Reason: api.ReasonStopped,
		Message: "The agent was stopped, and no standby took over. Workloads keep running, and changes wait until it is started again.",
	})
	if meta.FindStatusCondition(status.Conditions, api.ConditionWebhooks) != nil {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: api.ConditionWebhooks, Status: metav1.ConditionFalse, Reason: api.ReasonStopped,
			Message: "Without the agent, kcp cannot call the cluster's webhooks.",
		})
	}
	return status
}
