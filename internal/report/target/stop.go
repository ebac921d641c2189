package target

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

// ReportStop says on this cluster's SyncTarget that no agent runs, unless another replica has succeeded this one. It
// asks that between its read and its write, so a successor's report either comes later or makes the write a conflict.
func ReportStop(ctx context.Context, t *workspace.Target, succeeded func(context.Context) (bool, error)) error {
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
		_, err = t.Client.SetStatus(ctx, o, stopped(target.Status), apply.StatusOptions{Subresource: true, Shared: true})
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
