package syncer

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// nameInUse says that the SyncTarget belongs to another cluster.
type nameInUse struct{ target, theirs, ours string }

func (e nameInUse) Error() string {
	return fmt.Sprintf("upstream: the name %s is in use by the cluster with the ID %s, and this one's is %s (the UIDs of their kube-system Namespaces): "+
		"choose another --sync-target-name, or if that cluster is gone, run: syncer unregister %[1]s --force", e.target, e.theirs, e.ours)
}

func (s *session) errTargetGone() error {
	return fmt.Errorf("upstream: the SyncTarget %s was deleted, so nothing syncs and the copies stay: create it again, or restart the agent", s.Target)
}

// claimTarget makes the SyncTarget if need be, and writes this cluster's ID into it.
func (s *session) claimTarget(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	workspace, err := s.server.Metadata.Resource(logicalClusters).Get(ctx, "cluster", metav1.GetOptions{})
	if err != nil {
		return err
	}
	if s.logicalClusterUID = workspace.UID; workspace.DeletionTimestamp != nil {
		return errWorkspaceDeleting
	}
	o, err := s.findTarget(ctx)
	if err != nil {
		return err
	}
	target, err := s.checkTarget(o)
	if err != nil {
		return err
	}
	s.targetUID = target.UID
	s.target.Store(target)
	if target.Status.ClusterID == "" {
		// Of two clusters that try this at once, one gets a conflict.
		_, err = s.upstream.targets.patch(ctx, target, types.MergePatchType, map[string]any{
			"metadata": map[string]any{"resourceVersion": target.ResourceVersion},
			"status":   map[string]any{"clusterID": s.cluster.id},
		}, "status")
	}
	return err
}

func (s *session) findTarget(ctx context.Context) (*watch.Object, error) {
	if err := s.publisher.Install(ctx, api.SyncTargetCRD()); err != nil {
		return nil, err
	}
	if o, err := s.upstream.targets.fetch(ctx, "", s.Target); o != nil || err != nil {
		return o, err
	}
	// Deleting the SyncTarget revokes the cluster's tokens, which a running agent must not undo.
	if s.served == s.id {
		return nil, s.errTargetGone()
	}
	u := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{}}}
	u.SetGroupVersionKind(api.GroupVersion.WithKind(api.SyncTargetKind))
	u.SetName(s.Target)
	return s.upstream.targets.create(ctx, u)
}

// checkTarget decodes the SyncTarget, provided that the session may go on under it.
func (s *session) checkTarget(o *watch.Object) (*api.SyncTarget, error) {
	if o == nil || o.Deleting || s.targetUID != "" && o.UID != s.targetUID {
		return nil, s.errTargetGone()
	}
	target := &api.SyncTarget{}
	if err := o.Into(target); err != nil {
		return nil, fmt.Errorf("upstream: the SyncTarget %s is malformed: %w", s.Target, err)
	}
	if id := target.Status.ClusterID; id != "" && id != s.cluster.id {
		return nil, nameInUse{target: s.Target, theirs: id, ours: s.cluster.id}
	}
	return target, nil
}

func (s *session) targetChanged(_, after *watch.Object) {
	target, err := s.checkTarget(after)
	if err != nil {
		s.end(err)
		return
	}
	before := s.target.Swap(target)
	if before.Spec != target.Spec {
		s.report.ring()
		s.enqueueEverything()
	}
	if before.Annotations[api.AnnotationReleaseOrphans] != target.Annotations[api.AnnotationReleaseOrphans] {
		s.report.ring()
		s.queue.Add(sweepKey)
	}
}

// confirmTarget ends the session if a live read shows that its SyncTarget has gone.
func (s *session) confirmTarget(ctx context.Context) error {
	o, err := s.upstream.targets.fetch(ctx, "", s.Target)
	if err != nil {
		return err
	}
	if _, err = s.checkTarget(o); err != nil {
		s.end(err)
	}
	return err
}
