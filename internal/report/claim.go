package report

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Claim writes this cluster's ID into the SyncTarget. It creates a missing SyncTarget only if mayCreate is set: deleting the
// SyncTarget revokes the cluster's tokens, which a running agent must not undo.
func Claim(ctx context.Context, t *workspace.Target, mayCreate bool, labels map[string]string) error {
	o, err := t.Client.Fetch(ctx, "", t.Name)
	if err != nil {
		return err
	}
	if o == nil && mayCreate {
		u := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{}}}
		u.SetGroupVersionKind(api.GroupVersion.WithKind(api.SyncTargetKind))
		u.SetName(t.Name)
		u.SetLabels(labels)
		created, err := t.Client.Create(ctx, u)
		if err != nil {
			return err
		}
		o = created.Object
	}
	if err := t.Accept(o); err != nil {
		return err
	} else if t.Get().Status.ClusterID != "" {
		return clearIdleRemoving(ctx, t)
	}
	// Of two clusters that try this at once, one gets a conflict.
	_, err = t.Client.Merge(ctx, o, map[string]map[string]string{
		"metadata": {"resourceVersion": o.ResourceVersion},
		"status":   {"clusterID": t.ClusterID},
	}, "status")
	return err
}

// clearIdleRemoving takes the switch removing off if an earlier release was ignoring it, as that did without draining. An upgrade
// must stop no workload.
func clearIdleRemoving(ctx context.Context, t *workspace.Target) error {
	target := t.Get()
	if !target.Spec.Removing || target.Spec.Draining || target.Status.Protocol >= api.ProtocolMoves {
		return nil
	}
	cleared, err := t.Client.Merge(ctx, target.Cached, map[string]map[string]any{
		"metadata": {"resourceVersion": target.ResourceVersion},
		"spec":     {"removing": nil},
	})
	if err != nil {
		return err
	}
	return t.Accept(cleared.Object)
}
