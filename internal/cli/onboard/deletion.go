package onboard

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/unregister"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// recordLasts is how long the record of a deletion waits for an agent that is off. No credential of the agent's lasts longer.
const recordLasts = credentials.Lifetime

// bury deals with a workspace whose deletion has been heard of, and reports whether kcp has begun to carry that out. Until then,
// as while another party's finalizer holds the Workspace, it is served as before.
func (m *members) bury(ctx context.Context, v *visit, standing standing) (deleted bool, _ error) {
	v.After(min(max(time.Since(standing.deleting)/4, time.Second), time.Minute))
	_, err := workspace.WorkspaceUID(ctx, v.server)
	err = v.server.Excuse(ctx, err)
	deleting, gone := errors.Is(err, workspace.ErrWorkspaceDeleting), apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
	if !deleting && !gone {
		return false, err
	}
	v.dropAPIs()
	if deleting {
		// This finds the workspaces within, and those that were registered without a home and have not been taken over yet.
		if err := m.enter(ctx, v); err != nil {
			return true, err
		}
	}
	concerned := v.clusters
	v.clusters = nil
	for _, c := range concerned {
		if entry := m.home.entry(c.Name, v.name); v.confirmed || entry != nil && entry.Path == v.path {
			if err := m.recordDeletion(ctx, v, c); err != nil {
				return true, err
			}
		}
	}
	if deleting {
		return true, m.release(ctx, v)
	}
	m.forest.buried(v.node)
	return true, nil
}

// recordDeletion has a cluster's agent remove the workspace.
func (m *members) recordDeletion(ctx context.Context, v *visit, c *cluster) error {
	if entry := m.home.entry(c.Name, v.name); entry != nil && !entry.Live() {
		return nil
	}
	delete(v.audits, c.Name)
	err := m.home.leave(ctx, c.Name, mailbox.Entry{LogicalCluster: v.name, Path: v.path, Deleted: time.Now().UTC().Format(time.RFC3339)})
	if err == nil {
		klog.FromContext(ctx).Info("Told the agent to remove the workspace", "cluster", c.Name, "workspace", v.path)
	}
	return err
}

// release lets kcp finish the deletion. kcp waits for the agents' finalizers, after it has taken the agents' access away.
func (m *members) release(ctx context.Context, v *visit) error {
	if err := m.takeTurn(ctx, v, repairWeight); err != nil {
		return err
	}
	var targets []string
	for _, c := range m.home.clusters() {
		if m.home.entry(c.Name, v.name) != nil {
			targets = append(targets, c.Name)
		}
	}
	if err := unregister.Release(ctx, v.server, targets); !connect.Denied(err) {
		return err
	}
	return nil // The workspace has gone meanwhile.
}

// newExpiry returns the queue that deletes old records of deletions. Its keys are the home's Secrets.
func newExpiry(ctx context.Context, h *home) *queue.Queue[types.NamespacedName, struct{}] {
	q := queue.New(queue.Config[types.NamespacedName, struct{}]{
		Reconcile: func(ctx context.Context, name types.NamespacedName, turn *queue.Turn[struct{}]) error {
			o := h.secrets.Get(name.Namespace, name.Name)
			entry := entryIn(o)
			if entry == nil || entry.Live() {
				return nil
			}
			deleted, err := time.Parse(time.RFC3339, entry.Deleted)
			if err != nil { // An operator has written the record.
				_, err = h.secrets.Annotate(ctx, o, api.AnnotationDeleted, time.Now().UTC().Format(time.RFC3339))
				return err
			} else if rest := recordLasts - time.Since(deleted); rest > 0 {
				turn.After(rest)
				return nil
			}
			return h.secrets.DeleteWith(ctx, o, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &o.ResourceVersion}})
		},
		Report: func(_ types.NamespacedName, result queue.Result) {
			if result.Lasting {
				h.notices.Post(result.Err)
			}
		},
	})
	h.secrets.OnChange(ctx, func(c watch.Change) {
		q.Add(types.NamespacedName{Namespace: c.Latest().Namespace, Name: c.Latest().Name})
	})
	return q
}
