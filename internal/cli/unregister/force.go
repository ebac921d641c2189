package unregister

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// freeAll does for a dead agent what it would have done when its objects left.
func (r *Request) freeAll(ctx context.Context) error {
	held, err := r.held(ctx)
	if err != nil {
		return err
	}
	served, err := catalog.Discover(ctx, r.Upstream.Config, r.Upstream.HTTP)
	if err != nil {
		return r.Upstream.Explain(err)
	}
	if err := r.standIn(ctx); err != nil {
		return err
	}
	// kcp takes a moment to stop calling a webhook, and a call that fails is an internal error.
	passing := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsInternalError(err) }
	for _, o := range held {
		err := retry.OnError(wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Steps: 11}, passing, func() error { return r.free(ctx, served, o) })
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("freeing %s: %w", o, r.Upstream.Explain(err))
		}
	}
	return nil
}

func (r *Request) free(ctx context.Context, served *catalog.Catalog, o object) error {
	client := r.Upstream.Dynamic.Resource(o.resource).Namespace(o.Namespace)
	u, err := client.Get(ctx, o.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if api.MirrorOf(o.Name, u.GetAnnotations()) != nil {
		// Without its finalizer, the deletion of a mirror orders nothing.
		u.SetFinalizers(nil)
		if _, err := client.Update(ctx, u, metav1.UpdateOptions{FieldManager: api.FieldManager}); err != nil {
			return err
		}
		return client.Delete(ctx, o.Name, metav1.DeleteOptions{})
	}
	kind, err := kindOf(served, r.Kinds, o.resource, u)
	if err != nil {
		return err
	}
	options := metav1.UpdateOptions{FieldManager: api.FieldManager}
	if status, changed := r.lastStatus(kind, u); changed && u.GetDeletionTimestamp() == nil {
		u.Object["status"] = status
		// Without a status subresource, the update below carries the status.
		if updated, err := client.UpdateStatus(ctx, u, options); err == nil {
			u = updated
		} else if !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err) {
			return err
		}
	}

	// Nobody can ask the cluster, so what may have begun counts as begun, and what may have data as having it.
	marks := map[string]string{}
	if kind.RunOnce {
		marks[api.AnnotationStarted] = string(u.GetUID())
	}
	if kind.Role == kinds.Claim && field.Path("spec.volumeName").Text(u.Object) != "" || kind.ClaimTemplates != "" && kind.ClaimTemplates.Get(u.Object) != nil {
		marks[api.AnnotationRetained] = r.Target
	}
	if cleared := translate.ShowAllocated(kind, u, nil); cleared != nil {
		u = cleared
	}
	for key, value := range marks {
		_ = unstructured.SetNestedField(u.Object, value, "metadata", "annotations", key)
	}
	u.SetFinalizers(slices.DeleteFunc(u.GetFinalizers(), func(f string) bool { return f == api.Finalizer(r.Target) }))
	_, err = client.Update(ctx, u, options)
	return err
}

// lastStatus returns what an object should show now that it runs nowhere.
func (r *Request) lastStatus(kind kinds.Kind, u *unstructured.Unstructured) (status map[string]any, changed bool) {
	status, _ = u.Object["status"].(map[string]any)
	if !kind.RunOnce {
		return map[string]any{}, len(status) > 0
	}
	message := "Its cluster " + r.Target + " was unregistered by force, and it is not run again."
	return translate.Stopped(kind, status, message, time.Now()), !translate.Finished(u)
}

// kindOf passes over settings for what the workspace does not serve, but not over one that may be for this resource.
func kindOf(served *catalog.Catalog, settings []config.Kind, resource schema.GroupVersionResource, u *unstructured.Unstructured) (kinds.Kind, error) {
	// Discovery shows a new CRD seconds after its objects exist.
	served = served.With(catalog.API{GroupVersionResource: resource, Kind: u.GetKind(), Namespaced: true})
	named := resources.Resolve(served.Resolve, config.Options{Kinds: settings})
	for _, r := range named.All {
		if errors.Is(r.Err, catalog.ErrAmbiguous) {
			return kinds.Kind{}, fmt.Errorf("--config: upstream has an %w", r.Err)
		}
	}
	configured, _ := named.Get(resource.GroupResource().String())
	kind, err := kinds.For(resource.GroupResource(), configured.Settings)
	kind.RunOnce = kind.RunOnce || u.GetAnnotations()[api.AnnotationStarted] == string(u.GetUID())
	return kind, err
}

// Release takes a target's finalizers off all objects of a workspace that is being deleted, and counts them. kcp waits for
// those on bound kinds, after it has taken the agent's access away.
func Release(ctx context.Context, workspace *connect.Server, target string) (int, error) {
	r := &Request{Target: target, Upstream: workspace}
	held, err := r.held(ctx)
	if err != nil || len(held) == 0 {
		return 0, err
	}
	return len(held), r.freeAll(ctx)
}
