package unregister

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/controller"
	hooks "github.com/kcp-syncer/syncer/internal/controller/webhook"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// planWebhooks takes out what the agent wrote to have kcp call them, unless a drain has. The agent's own hook on CRDs
// goes with the SyncTarget.
func (r *Request) planWebhooks(ctx context.Context) (step, error) {
	if r.Upstream == nil {
		return nil, nil
	}
	var found []object
	err := r.eachTwin(ctx, func(client apply.Client, f hooks.Family) error {
		found = append(found, object{client.Resource, metav1.ObjectMeta{Name: webhook.OriginalName(f.Twin.Name)}})
		return nil
	})
	if err != nil {
		return nil, err
	}
	redirected, err := r.redirected(ctx)
	if found = append(found, redirected...); err != nil || len(found) == 0 && !r.registered {
		return nil, err
	}
	r.list("The webhooks of these will no longer be called in "+r.Target+", and name their Services again", found)
	return func(ctx context.Context) error {
		return retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.restoreWebhooks(ctx) })
	}, nil
}

func (r *Request) restoreWebhooks(ctx context.Context) error {
	if err := r.eachTwin(ctx, func(_ apply.Client, f hooks.Family) error { return f.Write(ctx, nil) }); err != nil {
		return err
	}
	redirected, err := r.redirected(ctx)
	if err != nil {
		return err
	}
	client := controller.NewClient(r.Upstream, controller.CRDs, watch.Config{})
	for _, named := range redirected {
		var crd webhook.CRD
		o, err := client.Fetch(ctx, "", named.Name)
		if o != nil && o.Into(&crd) == nil {
			_, err = apply.Patch(ctx, client, o, crd.Restore(r.Target))
		}
		if err != nil {
			return fmt.Errorf("restoring %s: %w", named, err)
		}
	}
	return nil
}

// standIn has the twins leave out this user's writes as they did the agent's. Their Pods cannot answer any more.
func (r *Request) standIn(ctx context.Context) error {
	return r.eachTwin(ctx, func(_ apply.Client, f hooks.Family) error {
		user, err := r.Upstream.User(ctx)
		if err != nil {
			return err
		}
		return f.StandIn(ctx, user)
	})
}

// eachTwin finds none for a user who may not list them, and so could not have let an agent write any.
func (r *Request) eachTwin(ctx context.Context, visit func(apply.Client, hooks.Family) error) error {
	for _, kind := range []string{webhook.Mutating, webhook.Validating} {
		client := controller.NewClient(r.Upstream, webhook.Resources[kind], watch.Config{})
		all, err := client.List(ctx, "", "")
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		for _, o := range all {
			f, err := hooks.ReadFamily(client, all, webhook.OriginalName(o.Name), r.Target)
			if f.Twin != nil && f.Twin.Name == o.Name {
				err = visit(client, f)
			}
			if err != nil {
				return fmt.Errorf("%s %s: %w", kind, o.Name, err)
			}
		}
	}
	return nil
}

func (r *Request) redirected(ctx context.Context) (found []object, _ error) {
	all, err := listAll(ctx, r.Upstream, "", controller.CRDs)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	for _, o := range all {
		if webhook.ParseConversion(o.Annotations[api.AnnotationConversion]).Target == r.Target {
			found = append(found, o)
		}
	}
	return found, err
}
