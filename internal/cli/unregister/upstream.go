package unregister

import (
	"context"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/find"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

func (r *Request) planUpstream(ctx context.Context) (step, error) {
	if r.Upstream == nil {
		return nil, nil
	}
	target, err := r.syncTarget(ctx)
	if err != nil {
		return nil, err
	}
	if r.registered = target != nil; r.registered {
		for _, resource := range target.Status.Resources {
			if resource.Version != "" {
				r.synced = append(r.synced, schema.ParseGroupResource(resource.Name).WithVersion(resource.Version))
			}
		}
	}
	held, err := r.held(ctx)
	if err != nil || target == nil && len(held) == 0 {
		return nil, err
	}
	alive := target != nil && running(target)
	switch {
	case r.Force:
		r.list("These objects will be freed of "+r.Target+", whatever still runs there", held)
		if alive {
			r.say("Warning: the agent of %s was alive at %s. Its workloads may end up running in two clusters.", r.Target, target.Status.LastHeartbeatTime.Format(time.RFC3339))
		}
	case len(held) > 0 && !alive:
		return nil, fmt.Errorf("%s holds %d objects and has no running agent to drain them: start it, or if the cluster is gone for good, add --force", r.Target, len(held))
	case alive && missingRights(target) != nil:
		return nil, missingRights(target)
	default:
		r.list("The copies of these objects will be deleted from "+r.Target+"; claims are retained there, and the originals stay", held)
	}
	if target != nil {
		r.say("The SyncTarget %s will be deleted, with all that it owns, such as the rights that register gave its agent.", r.Target)
	}
	return func(ctx context.Context) error {
		if alive && !r.Force {
			if err := r.drain(ctx); err != nil {
				return fmt.Errorf("%w: run this again, add --force, or undo the drain by clearing spec.draining and spec.removing on the SyncTarget", err)
			}
		}
		if err := r.spareNamespace(ctx, target); err != nil {
			return err
		}
		// The SyncTarget goes first, so that an agent which comes back takes nothing up again.
		if err := r.deleteSyncTarget(ctx); err != nil {
			return err
		}
		if r.Force {
			if err := r.freeAll(ctx); err != nil {
				return err
			}
		}
		return r.awaitCollected(ctx, target)
	}, nil
}

// awaitCollected waits for kcp to delete what the SyncTarget owned, so that the name can be registered again
// and no token has its Secret any more.
func (r *Request) awaitCollected(ctx context.Context, target *api.SyncTarget) error {
	if target == nil {
		return nil
	}
	resources := append([]schema.GroupVersionResource{workspace.Namespaces, secrets, rbacv1.SchemeGroupVersion.WithResource("rolebindings")}, clusterRBAC...)
	return r.await(ctx, func() (string, error) {
		all, err := find.All(ctx, r.Upstream, "", resources...)
		for _, o := range all {
			if slices.ContainsFunc(o.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == target.UID }) {
				return "upstream is deleting what the SyncTarget owned, such as " + o.String(), nil
			}
		}
		return "", err
	})
}

func (r *Request) held(ctx context.Context) ([]find.Object, error) {
	resources, _, err := r.upstreamResources(ctx)
	if err != nil {
		return nil, err
	}
	return find.In(ctx, r.Upstream, resources, "", func(m *metav1.ObjectMeta) bool { return slices.Contains(m.Finalizers, api.Finalizer(r.Target)) })
}

func running(target *api.SyncTarget) bool {
	return target.Status.Alive(time.Now()) && !target.Status.Stopped()
}

// syncTarget returns nil if there is none.
func (r *Request) syncTarget(ctx context.Context) (*api.SyncTarget, error) {
	u, err := r.Upstream.Dynamic.Resource(api.SyncTargets).Get(ctx, r.Target, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, r.Upstream.Explain(err)
	}
	target := &api.SyncTarget{}
	return target, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, target)
}

func (r *Request) drain(ctx context.Context) error {
	patch := []byte(`{"spec": {"draining": true, "removing": true, "paused": null, "default": null}}`)
	if _, err := r.Upstream.Dynamic.Resource(api.SyncTargets).Patch(ctx, r.Target, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return r.Upstream.Explain(err)
	}
	return r.await(ctx, func() (string, error) { return r.undrained(ctx) })
}

// undrained says what the drain is waiting for, or nothing once it is over.
func (r *Request) undrained(ctx context.Context) (string, error) {
	target, err := r.syncTarget(ctx)
	if err != nil || target == nil {
		return "", err
	}
	if cause := drainWaitsFor(target); cause != "" {
		return cause, nil
	}
	// An original without the finalizer has no workload in the cluster.
	held, err := r.held(ctx)
	if err != nil {
		return "", err
	} else if len(held) > 0 {
		return "", fmt.Errorf("%s still holds %s, of a resource that its agent no longer syncs", r.Target, held[0])
	}
	if drained := meta.FindStatusCondition(target.Status.Conditions, api.ConditionDrained); drained.Message != "" {
		r.say("%s Remove them with --to-kubeconfig.", drained.Message)
	}
	return "", nil
}

// drainWaitsFor returns nothing once the drain is over.
func drainWaitsFor(target *api.SyncTarget) string {
	drained := meta.FindStatusCondition(target.Status.Conditions, api.ConditionDrained)
	begun := drained != nil && drained.ObservedGeneration == target.Generation
	switch {
	case begun && drained.Status == metav1.ConditionTrue:
		return ""
	case !running(target):
		return "the agent has not run since " + target.Status.LastHeartbeatTime.Format(time.RFC3339)
	case !begun:
		return "the agent has yet to start draining; if that lasts, read its log"
	}
	return drained.Message
}

// missingRights returns an error if the agent lacks a right, since it may then not see all that it has to drain.
func missingRights(target *api.SyncTarget) error {
	if permitted := meta.FindStatusCondition(target.Status.Conditions, api.ConditionPermitted); permitted != nil {
		return fmt.Errorf("%s cannot be drained. %s", target.Name, permitted.Message)
	}
	return nil
}

func (r *Request) deleteSyncTarget(ctx context.Context) error {
	err := r.Upstream.Dynamic.Resource(api.SyncTargets).Delete(ctx, r.Target, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return r.Upstream.Explain(err)
}
