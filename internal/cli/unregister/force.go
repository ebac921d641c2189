package unregister

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/find"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// freeAll lets go of every object that the target holds, in place of its dead agent.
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
			return fmt.Errorf("freeing %s: %w", o, err)
		}
	}
	return nil
}

// free reads an object anew, since another cluster may have taken it over after it was listed.
func (r *Request) free(ctx context.Context, served *catalog.Catalog, listed find.Object) error {
	client := workspace.NewClient(r.Upstream, listed.Resource, watch.Config{})
	o, err := client.Fetch(ctx, listed.Namespace, listed.Name)
	if workspace.IsMirror(o, r.Target) {
		return workspace.RemoveMirror(ctx, client, o, r.Target)
	} else if !workspace.Holds(o, r.Target) {
		return err
	}
	original, resource := &apply.Object{Object: o, Content: o.Decode()}, &workspace.Resource{Upstream: client}
	if resource.Kind, err = kindOf(served, r.Kinds, listed.Resource, original.Content); err != nil {
		return err
	}
	// Discovery may not show the resource yet, so kcp is asked for the status subresource itself.
	_, err = r.Upstream.Metadata.Resource(listed.Resource).Namespace(o.Namespace).Get(ctx, o.Name, metav1.GetOptions{}, "status")
	if err != nil && !apierrors.IsNotFound(err) {
		return r.Upstream.Explain(err)
	}
	resource.Served.UpstreamStatus, resource.Served.ServerSideApplyOnly = err == nil, true
	_, err = resource.Release(ctx, original, translate.Leaving{Target: r.Target, Deleted: o.Deleting, ForcedAt: time.Now()})
	return err
}

// kindOf describes an object's kind by the agent's settings. It ignores settings for resources that the workspace does not
// serve, and refuses a name that could mean several resources.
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

// Release takes some targets' finalizers off all objects of a workspace that is being deleted.
func Release(ctx context.Context, workspace *connect.Server, targets []string) error {
	if len(targets) == 0 {
		return nil
	}
	resources, _, err := (&Request{Upstream: workspace}).upstreamResources(ctx)
	if err != nil {
		return err
	}
	holders := sets.New[string]()
	_, err = find.In(ctx, workspace, resources, "", func(m *metav1.ObjectMeta) bool {
		holders.Insert(api.Holders(m.Finalizers)...)
		return false
	})
	for _, target := range targets {
		if err == nil && holders.Has(target) {
			err = (&Request{Target: target, Upstream: workspace}).freeAll(ctx)
		}
	}
	return err
}
