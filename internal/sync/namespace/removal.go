package namespace

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/sync/deletion"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// removal gives namespaces up, each after the live reads that confirm it.
type removal struct {
	upstream, upstreamClaims apply.Client
	cluster, claims          workspace.View
	resources                *workspace.Resources
	confirm                  *deletion.Confirm
	target                   string
}

// ordered carries out the deletion of a Namespace, unless that goes with its workspace.
func (r removal) ordered(ctx context.Context, name string, have *watch.Object) error {
	if err := r.confirm.Staying(ctx); errors.Is(err, workspace.ErrWorkspaceDeleting) {
		return nil
	} else if err != nil {
		return err
	}
	if err := r.confirmNoClaimIsKept(ctx, name); err != nil {
		return err
	}
	return r.delete(ctx, have)
}

// confirmNoClaimIsKept looks for a finalizer that the cache of claims lacks, since it is behind or not running.
func (r removal) confirmNoClaimIsKept(ctx context.Context, name string) error {
	originals, err := r.upstreamClaims.List(ctx, name, "")
	if err = r.upstreamClaims.Server.Excuse(ctx, err); connect.Denied(err) {
		return nil // Claims are neither synced nor mirrored, or the agent has let go of all in the namespace.
	} else if err != nil || len(originals) == 0 {
		return err
	}
	claims, err := r.claims.List(ctx, name)
	for _, claim := range claims {
		if slices.ContainsFunc(originals, func(o *watch.Object) bool { return o.Name == claim.Name && keeps(kinds.ClaimKind, o, claim, r.target) }) {
			return queue.ErrStale
		}
	}
	return err
}

// vacate gives up a namespace that upstream no longer uses. It stays if there are claims in it, whoever's.
func (r removal) vacate(ctx context.Context, name string, original, have *watch.Object) error {
	if err := r.confirm.Staying(ctx); err != nil {
		return err
	}
	if err := r.upstream.Confirm(ctx, "", name, original); err != nil {
		return err
	}
	secrets := r.resources.Get(kinds.Secrets).Upstream
	if anchor := secrets.Get(name, api.AnchorName(r.target)); anchor != nil {
		if err := secrets.Delete(ctx, anchor, metav1.DeletePropagationBackground); err != nil {
			return err
		}
	}
	claims, err := r.claims.List(ctx, name)
	if claims = slices.DeleteFunc(claims, func(claim *watch.Object) bool { return claim.Deleting }); err != nil {
		return err
	} else if len(claims) == 0 {
		return r.delete(ctx, have)
	}
	for _, claim := range claims {
		if r.claims.Labelled(claim) && workspace.RetainedIn(claim) != r.target {
			if _, err := r.claims.Annotate(ctx, claim, api.AnnotationRetained, r.target); err != nil {
				return err
			}
		}
	}
	_, err = r.cluster.Annotate(ctx, have, api.AnnotationRetained, r.target)
	return err
}

func (r removal) delete(ctx context.Context, have *watch.Object) error {
	klog.FromContext(ctx).Info("Deleting a namespace", "namespace", have.Name)
	if err := r.cluster.Delete(ctx, have, metav1.DeletePropagationBackground); err != nil {
		return err
	}
	// The next reconcile, for which a new copy may be waiting, must know that it is going.
	_, err := r.cluster.Client.Fetch(ctx, "", have.Name)
	return err
}
